package targethost

import (
	"context"
	"io"
	"os"
	"path/filepath"

	"github.com/hostlink-sdk/hostlink/internal/directfs"
	"github.com/hostlink-sdk/hostlink/internal/filesys"
	"github.com/hostlink-sdk/hostlink/internal/transfer"
)

// CopyOptions shape a [Files.Put] or [Files.Get]. The zero value copies exact
// bytes from or to any local path.
type CopyOptions struct {
	// Root confines the local side: the local path is relative to it, and one
	// that leads out gives [ErrOutsideScratch].
	Root *os.Root

	// Progress is told the bytes read so far, by one goroutine at a time. The
	// total is zero for a folder, where the count may also start again.
	Progress func(done, total int64)

	// Admit may refuse the copy for a name or a link's target that it is about
	// to write.
	Admit func(name string) error

	// Filter returns the writer through which the file at the source's path
	// passes on its way to dst. If that fails, in Close too, the file is not
	// written. It may be called concurrently, and again for the same file.
	Filter func(path string, dst io.Writer) io.WriteCloser
}

// Copied says what a copy did, or had done when it failed.
type Copied struct {
	Files int   // regular files written
	Bytes int64 // read from the source
	// Skipped names the devices, pipes and sockets in a folder and, for Get, the
	// symbolic links that could lead out of it.
	Skipped []string
}

// Put copies a local file or folder to the machine, in flat memory. Each file is
// written as by [Files.Write], with its time and, if it is new, its permissions.
//
// A folder's content goes to remote itself, and joins what is there. A file goes
// into remote if that is a folder. With a slash at the end of remote, either
// goes into it under its own name.
func (f Files) Put(ctx context.Context, local, remote string, options CopyOptions) (Copied, error) {
	return f.copy(ctx, local, remote, options, func(job *transfer.Job, here, there filesys.Backend) {
		job.Source, job.From, job.Dest, job.To = here, filepath.ToSlash(local), there, remote
	})
}

// Get is [Files.Put] the other way.
func (f Files) Get(ctx context.Context, remote, local string, options CopyOptions) (Copied, error) {
	return f.copy(ctx, local, remote, options, func(job *transfer.Job, here, there filesys.Backend) {
		job.Source, job.From, job.Dest, job.To = there, remote, here, filepath.ToSlash(local)
		job.Wary = true
	})
}

func (f Files) copy(ctx context.Context, local, remote string, options CopyOptions, direct func(job *transfer.Job, here, there filesys.Backend)) (Copied, error) {
	here := directfs.Local("")
	if options.Root != nil {
		here = directfs.Confined(options.Root)
	}
	var result transfer.Result
	err := f.store.Use(func(there filesys.Backend) (err error) {
		job := transfer.Job{Progress: options.Progress, Admit: options.Admit, Filter: options.Filter}
		direct(&job, here, there)
		result, err = job.Run(ctx)
		return err
	}, local, remote)
	return Copied(result), err
}
