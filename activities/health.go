package activities

import (
	"context"
	"errors"

	"github.com/nightbump/nightbump/internal/agent/health"
)

// CheckDefaultBranch returns an *input.Error if the default branch's files keep
// bumps from starting. Any other error says nothing about them.
func CheckDefaultBranch(ctx context.Context, a *Activities) error {
	_, repo, err := a.tip(ctx)
	if err != nil {
		return err
	}
	_, err = repo.Contract()
	return err
}

// recordHealth leaves out the error of work that was called off.
func (a *Activities) recordHealth(ctx context.Context, kind health.Kind, err error) {
	if !errors.Is(ctx.Err(), context.Canceled) {
		a.Health.Record(kind, err)
	}
}

// recordDiscovery notes only a failure, as a discovery has not succeeded until the fleet has it.
func (a *Activities) recordDiscovery(ctx context.Context, err error) {
	if err != nil {
		a.recordHealth(ctx, health.Discovery, err)
	}
}

func (p *poller) pollAndRecord(ctx context.Context) error {
	err := p.poll(ctx)
	p.a.recordHealth(ctx, health.Poll, err)
	return err
}

// handOverPoll stops this process from answering for the poll, which in a cluster any worker may run next.
func (a *Activities) handOverPoll() {
	if a.Config.Temporal.Address != "" {
		a.Health.Forget(health.Poll)
	}
}
