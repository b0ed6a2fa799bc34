package tools

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/hostlink-sdk/hostlink/internal/files/staging"
	"github.com/hostlink-sdk/hostlink/internal/localfile"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/hostfs"
)

// A frozen upload is a private copy that the agent cannot change between the
// check of its digest and its sending.
type frozen struct {
	root   *os.Root
	name   string
	digest string
	mode   fs.FileMode // of its top, which the digest leaves out
}

func (c *Call) freeze(ctx context.Context, args copyArgs) (_ *frozen, err error) {
	dir := filepath.Join(c.set.config.Dir, staging.Name(c.entry.Staged)+staging.Upload)
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, ErrFailed.Errorf("the upload cannot be set aside for approval: %w", err).
			Next("Check the run's folder")
	}
	local := c.set.scratch.relative(args.Local)
	f := &frozen{name: filepath.Base(local)} // the name decides where it goes in a remote folder
	if f.name == ".." {
		f.name = "."
	}
	if f.root, err = os.OpenRoot(dir); err != nil {
		_ = os.Remove(dir) // the first failure is the one to report
		return nil, err
	}
	to := filepath.Join(dir, f.name)
	options := hostfs.CopyOptions{Root: c.set.scratch.root, Exclude: args.Exclude, Filter: c.uploadChecker()}
	_, err = targethost.Local("").Files().Put(ctx, local, filepath.ToSlash(to), options)
	var top fs.FileInfo
	if err == nil {
		top, err = os.Stat(to)
	}
	if err == nil {
		f.mode = top.Mode()
		f.digest, err = treeDigest(to, top)
	}
	if err != nil {
		f.remove()
		return nil, err
	}
	return f, nil
}

func (f *frozen) remove() {
	_, _ = f.root.Close(), os.RemoveAll(f.root.Name()) // what stays is inside the run's private folder
}

// treeDigest returns the SHA-256 of a file or, for a folder, that of a list of
// its entries' names, modes, digests and targets.
func treeDigest(top string, info fs.FileInfo) (string, error) {
	if !info.IsDir() {
		return fileDigest(top)
	}
	sum := sha256.New()
	err := filepath.Walk(top, func(path string, info fs.FileInfo, err error) error {
		var content string
		switch {
		case err != nil:
			return err
		case info.Mode().IsRegular():
			content, err = fileDigest(path)
		case !info.IsDir():
			content, err = os.Readlink(path)
		}
		fmt.Fprintf(sum, "%q %s %q\n", filepath.ToSlash(path[len(top):]), info.Mode(), content)
		return err
	})
	return fmt.Sprintf("sha256:%x", sum.Sum(nil)), err
}

func fileDigest(path string) (string, error) {
	sum, err := localfile.SHA256(path)
	return "sha256:" + sum, err
}
