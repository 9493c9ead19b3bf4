# Holds the shards and the report of every run. Pods on several nodes write to
# it at once, so its storage class must offer ReadWriteMany.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: grabbench-results
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 5Gi}
