package strategies

import (
	"context"
	"fmt"
	"strconv"

	"example.com/grabbench/bench"
)

// lua has Redis check and take in one script, which nothing can interleave with.
// The scripts are lua/stock.lua and lua/packet.lua.
func lua(g goods) opener {
	return func(ctx context.Context, env bench.Env) (*grabber, error) {
		script, _ := g.scripts()
		return &grabber{grab: func(ctx context.Context, attempt bench.Attempt) (bench.Answer, error) {
			cmd := g.call(ctx, attempt)
			_ = env.Sender.Process(ctx, cmd) // cmd carries the error
			reply, err := script.Recover(ctx, env.Sender, cmd).Text()
			if err != nil {
				return bench.Answer{Outcome: bench.OutcomeOf(err)}, err
			}
			answer, _, err := nextAnswer(reply)
			return answer, err
		}}, script.Load(ctx, env.Redis)
	}
}

// nextAnswer reads one answer from a script's reply: a code letter, then for a
// packet's winner the cents.
func nextAnswer(reply string) (answer bench.Answer, rest string, err error) {
	if reply == "" || outcomeOfCode[reply[0]] == 0 {
		return bench.Answer{Outcome: bench.Error}, "", fmt.Errorf("the script answered %q", reply)
	}
	end := 1
	for end < len(reply) && reply[end] <= '9' {
		end++
	}
	answer.Outcome = outcomeOfCode[reply[0]]
	if end > 1 {
		answer.Amount, err = strconv.ParseInt(reply[1:end], 10, 64)
	}
	return answer, reply[end:], err
}
