package tools

import (
	"context"
	"io"

	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
	"github.com/hostlink-sdk/hostlink/targethost/hostfs"
)

// recordedFiles are the files that a runner's own tool is given. What it changes in single files is
// logged as it is for the built-in tools.
type recordedFiles struct {
	hostfs.Files
	log  *commandLog
	sudo bool
}

func (l *commandLog) Files() hostfs.Files {
	return recordedFiles{Files: l.Machine.Files().StageAs(l.call.entry.Staged), log: l}
}

func (f recordedFiles) Sudo() hostfs.Files { return recordedFiles{f.Files.Sudo(), f.log, true} }

func (f recordedFiles) StageAs(prefix string) hostfs.Files {
	f.Files = f.Files.StageAs(prefix)
	return f
}

// record calls add if the change has worked, and returns its error.
func (f recordedFiles) record(err error, add func(*Call)) error {
	if err == nil {
		f.add(add)
	}
	return err
}

func (f recordedFiles) add(change func(*Call)) {
	f.log.mu.Lock()
	defer f.log.mu.Unlock()
	f.log.call.entry.Sudo = f.log.call.entry.Sudo || f.sudo
	change(f.log.call)
}

func (f recordedFiles) Write(
	ctx context.Context, path string, r io.Reader, options hostfs.WriteOptions,
) (int64, error) {
	ctx, old := f.log.call.withFormer(ctx)
	sent := new(filesys.Sample)
	n, err := f.Files.Write(ctx, path, io.TeeReader(r, sent), options)
	return n, f.record(err, func(c *Call) { c.recordWrite(path, "", *old, written(*old, sent.File(), options)) })
}

func (f recordedFiles) Edit(ctx context.Context, path string, change func([]byte) ([]byte, error)) error {
	var old, now version
	err := f.Files.Edit(ctx, path, func(content []byte) ([]byte, error) {
		old = versionOf(content)
		edited, err := change(content)
		now = versionOf(edited)
		return edited, err
	})
	return f.record(err, func(c *Call) { c.recordWrite(path, "", old, now) })
}

func (f recordedFiles) Move(ctx context.Context, from, to string) error {
	ctx, replaced := f.log.call.withFormer(ctx)
	return f.record(f.Files.Move(ctx, from, to), func(c *Call) { c.recordMove(from, to, *replaced) })
}

func (f recordedFiles) Delete(ctx context.Context, path string) error {
	ctx, old := f.log.call.withFormer(ctx)
	return f.record(f.Files.Delete(ctx, path), func(c *Call) { c.recordDelete(path, *old) })
}

func (f recordedFiles) DeleteAll(ctx context.Context, path string) error {
	ctx, old := f.log.call.withFormer(ctx)
	err := f.Files.DeleteAll(ctx, path)
	if err != nil && old.LostFiles() {
		f.add(func(c *Call) { c.recordLostFiles(path, *old) })
	}
	return f.record(err, func(c *Call) { c.recordDelete(path, *old) })
}
