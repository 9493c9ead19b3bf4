package spawn

import (
	"os/exec"
	"syscall"
)

// detach keeps the console's Ctrl-C from the child.
func detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}
