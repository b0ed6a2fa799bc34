// Package files is the one implementation of [hostfs.Files]. It checks a request,
// picks the backend, and words the outcome. Below it:
//
//	filesys    the backend interface, and the causes of failure
//	shellfs    the backend of shell scripts
//	directfs   the backend for SFTP and for this computer
//	transfer   copies between two backends
//	undo       takes changes back
//	staging    the names of staged files
package files

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/files/directfs"
	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
	"github.com/hostlink-sdk/hostlink/internal/files/transfer"
	"github.com/hostlink-sdk/hostlink/internal/files/undo"
	"github.com/hostlink-sdk/hostlink/targethost/hostfs"
)

const maxPath = 4096

var numericOwner = regexp.MustCompile(`^\d+:\d+$`)

// A store is [hostfs.Files], which describes its methods.
type store struct {
	route, asRoot *Route
	prefix        string
	check         func(context.Context) error
	editing       *filesys.Turns
}

// New returns the files that route leads to, and with root's rights asRoot.
func New(route, asRoot *Route) hostfs.Files {
	return store{route: route, asRoot: asRoot, editing: new(filesys.Turns)}
}

func (s store) Sudo() hostfs.Files {
	s.route = s.asRoot
	return s
}

func (s store) StageAs(prefix string) hostfs.Files {
	s.prefix = prefix
	return s
}

func (s store) CheckWith(check func(context.Context) error) hostfs.Files {
	s.check = check
	return s
}

// reach is the [undo.Reach] of s.
func (s store) reach(ctx context.Context, prefix string, work undo.Work) error {
	s.prefix = prefix
	return s.do(ctx, work)
}

// do checks paths, and runs work as one operation.
func (s store) do(
	ctx context.Context, work func(context.Context, *filesys.Operation, filesys.Backend) error, paths ...string,
) error {
	for _, name := range paths {
		if name == "" || len(name) > maxPath || strings.Contains(name, "\x00") {
			return fault.BadArguments.Errorf("a path is empty, longer than %d bytes, or holds a NUL byte", maxPath).
				Next(`Give a path such as "." or "/etc/hosts"`)
		}
	}
	return filesys.Do(ctx, s.prefix, func(ctx context.Context, op *filesys.Operation) error {
		return s.route.try(ctx, func(driver filesys.Driver) error {
			return work(ctx, op, undo.Track(ctx, op, driver(op), s.reach))
		})
	})
}

func (s store) Stat(ctx context.Context, name string) (described fs.FileInfo, err error) {
	err = s.do(ctx, func(ctx context.Context, _ *filesys.Operation, b filesys.Backend) error {
		info, err := b.Stat(ctx, name)
		if info.Name = path.Base(name); err == nil {
			described = filesys.FileInfo(info)
		}
		return filesys.Explain("reach", name, err)
	}, name)
	return described, err
}

func (s store) List(ctx context.Context, dir string) (entries []fs.FileInfo, err error) {
	err = s.do(ctx, func(ctx context.Context, _ *filesys.Operation, b filesys.Backend) error {
		infos, err := filesys.List(ctx, b, dir)
		for _, info := range infos {
			entries = append(entries, filesys.FileInfo(info))
		}
		return err
	}, dir)
	return entries, err
}

func (s store) Read(ctx context.Context, name string, w io.Writer) error {
	return s.do(ctx, func(ctx context.Context, op *filesys.Operation, b filesys.Backend) error {
		to := op.Meter(ctx, filesys.WriterFunc(op.Untimed(w.Write)))
		return filesys.Explain("read", name, b.Read(ctx, name, filesys.Range{}, to))
	}, name)
}

func (s store) ReadRange(ctx context.Context, name string, offset int64, length int) (data []byte, err error) {
	if err := checkCounts(offset, int64(length)); err != nil || length == 0 {
		return nil, err
	}
	err = s.do(ctx, func(ctx context.Context, op *filesys.Operation, b filesys.Backend) (err error) {
		data, err = filesys.ReadPart(ctx, op, b, name, offset, length)
		return filesys.Explain("read", name, err)
	}, name)
	return data, err
}

func checkCounts(counts ...int64) error {
	for _, count := range counts {
		if count < 0 || count >= 1<<61 {
			return fault.BadArguments.Errorf("an offset, a line or a length is out of range").
				Next("Give a count of bytes, from zero up")
		}
	}
	return nil
}

func (s store) Write(ctx context.Context, name string, r io.Reader, options hostfs.WriteOptions) (int64, error) {
	if options.Owner != "" && !numericOwner.MatchString(options.Owner) {
		return 0, fault.BadArguments.Errorf("the owner is not two numbers").Next(`Give one such as "0:33"`)
	}
	// r can be read only once, so another call must find out which backend serves.
	if s.route.settled.Load() == nil {
		if _, err := s.Stat(ctx, "/"); err != nil {
			return 0, err
		}
	}
	var turns []string
	if s.check != nil { // or it would judge another's unchecked file
		turns = []string{path.Clean(name), everyEdit}
	} else if options.Append { // two that both found no file would each make one
		turns = []string{path.Clean(name)}
	}
	for _, key := range turns {
		done, err := s.takeTurn(ctx, name, key)
		if err != nil {
			return 0, err
		}
		defer done()
	}
	how := filesys.Change{Mode: options.Mode, Append: options.Append, IfSum: options.IfSum, Owner: options.Owner}
	return s.write(ctx, name, r, how)
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func (s store) write(ctx context.Context, name string, r io.Reader, how filesys.Change) (n int64, err error) {
	if strings.HasSuffix(name, "/") {
		return 0, filesys.Explain("write", name, filesys.ErrFolder)
	}
	how.Check = s.check
	err = s.do(ctx, func(ctx context.Context, op *filesys.Operation, b filesys.Backend) error {
		return filesys.ExplainWrite(name, b.Write(ctx, name, how, func(w io.Writer) (err error) {
			n, err = io.Copy(w, readerFunc(op.Untimed(r.Read)))
			return err
		}))
	}, name)
	if err != nil {
		return 0, err
	}
	return n, nil
}

// takeTurn waits, on behalf of a change to name, for the turn called key.
func (s store) takeTurn(ctx context.Context, name, key string) (done func(), err error) {
	err = filesys.Do(ctx, s.prefix, func(ctx context.Context, _ *filesys.Operation) (err error) {
		done, err = s.editing.Take(ctx, key)
		return filesys.Explain("get a turn to change", name, err)
	})
	return done, err
}

// everyEdit is the turn that all edits share, since two names may lead to one file.
const everyEdit = ""

// Edit takes turns with the appends to its file and with the other edits, so that none undoes another.
func (s store) Edit(ctx context.Context, name string, change func([]byte) ([]byte, error)) error {
	for _, key := range []string{path.Clean(name), everyEdit} {
		done, err := s.takeTurn(ctx, name, key)
		if err != nil {
			return err
		}
		defer done()
	}

	old, err := s.ReadRange(ctx, name, 0, filesys.MaxEdit+1)
	if err != nil {
		return err
	}
	if len(old) > filesys.MaxEdit {
		return fault.TooLarge.Errorf("%s is larger than the %d MiB that can be edited", name, filesys.MaxEdit>>20).
			Next("Change it with a command such as sed")
	}
	sum := hostfs.Sum(old)
	edited, err := change(old)
	if err != nil {
		return err
	}
	_, err = s.write(ctx, name, bytes.NewReader(edited), filesys.Change{IfSum: sum, Old: old})
	return err
}

func (s store) Move(ctx context.Context, from, to string) error {
	source, err := filesys.EntryName("move", from)
	if err != nil {
		return err
	}
	if strings.HasSuffix(to, "/") {
		to += path.Base(source)
	}
	return s.do(ctx, func(ctx context.Context, _ *filesys.Operation, b filesys.Backend) error {
		err := b.Rename(ctx, source, to)
		if errors.Is(err, filesys.ErrFolder) {
			return fault.BadArguments.Errorf("cannot move %s: %s is a folder", from, to).
				Next("End the destination with a slash to move into it, or give a name that is free")
		}
		return filesys.Explain("move", from+" to "+to, err)
	}, from, to)
}

func (s store) Delete(ctx context.Context, name string) error    { return s.remove(ctx, name, false) }
func (s store) DeleteAll(ctx context.Context, name string) error { return s.remove(ctx, name, true) }

func (s store) remove(ctx context.Context, name string, all bool) error {
	entry, err := filesys.EntryName("delete", name)
	if err != nil {
		return err
	}
	return s.do(ctx, func(ctx context.Context, _ *filesys.Operation, b filesys.Backend) error {
		return filesys.Explain("delete", name, b.Remove(ctx, entry, all))
	}, name)
}

func (s store) Put(ctx context.Context, local, remote string, options hostfs.CopyOptions) (hostfs.Copied, error) {
	return s.copy(ctx, transfer.Job{From: filepath.ToSlash(local), To: remote, CopyOptions: options})
}

func (s store) Get(ctx context.Context, remote, local string, options hostfs.CopyOptions) (hostfs.Copied, error) {
	return s.copy(ctx, transfer.Job{From: remote, To: filepath.ToSlash(local), CopyOptions: options, Download: true})
}

func (s store) copy(ctx context.Context, job transfer.Job) (copied hostfs.Copied, err error) {
	job.LocalOS = runtime.GOOS
	local := directfs.Local("")
	if job.Root != nil {
		local = directfs.Confined(job.Root)
	}
	err = s.do(ctx, func(ctx context.Context, op *filesys.Operation, server filesys.Backend) (err error) {
		job.Source, job.Dest = local(op), server
		if job.Download {
			job.Source, job.Dest = job.Dest, job.Source
		}
		copied, err = job.Run(ctx, op)
		return err
	}, job.From, job.To)
	return copied, err
}
