package targethost

import (
	"context"
	"path/filepath"

	"github.com/hostlink-sdk/hostlink/internal/files/directfs"
	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
	"github.com/hostlink-sdk/hostlink/internal/files/transfer"
	"github.com/hostlink-sdk/hostlink/targethost/hostfs"
)

func (f files) Put(ctx context.Context, local, remote string, options hostfs.CopyOptions) (hostfs.Copied, error) {
	return f.copy(ctx, local, remote, options, func(job *transfer.Job, here, there filesys.Backend) {
		job.Source, job.From, job.Dest, job.To = here, filepath.ToSlash(local), there, remote
	})
}

func (f files) Get(ctx context.Context, remote, local string, options hostfs.CopyOptions) (hostfs.Copied, error) {
	return f.copy(ctx, local, remote, options, func(job *transfer.Job, here, there filesys.Backend) {
		job.Source, job.From, job.Dest, job.To = there, remote, here, filepath.ToSlash(local)
		job.Wary = true
	})
}

func (f files) copy(ctx context.Context, local, remote string, options hostfs.CopyOptions, direct func(job *transfer.Job, here, there filesys.Backend)) (hostfs.Copied, error) {
	here := directfs.Local("")
	if options.Root != nil {
		here = directfs.Confined(options.Root)
	}
	var result transfer.Result
	err := f.store.Use(ctx, func(ctx context.Context, there filesys.Backend) (err error) {
		job := transfer.Job{Progress: options.Progress, Admit: options.Admit, Filter: options.Filter}
		direct(&job, here, there)
		result, err = job.Run(ctx)
		return err
	}, local, remote)
	return hostfs.Copied(result), err
}
