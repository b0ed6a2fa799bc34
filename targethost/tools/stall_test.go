package tools

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyAStallEndsAWatchedTool(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const steps, step = 10, stallLimit - time.Second
		slow := spec[common, struct{}]{run: func(ctx context.Context, _ *call, _ common) (struct{}, error) {
			for range steps {
				time.Sleep(step)
				progress(ctx)(Progress{})
			}
			<-ctx.Done()
			return struct{}{}, ctx.Err()
		}}
		began, heard := time.Now(), 0
		_, err := slow.watched().(spec[common, struct{}]).run(WithProgress(t.Context(), func(Progress) { heard++ }), nil, common{})
		require.ErrorIs(t, err, ErrFailed)
		assert.Equal(t, steps*step+stallLimit, time.Since(began))
		assert.Equal(t, steps, heard)
	})
}
