package directfs

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"sync"
	"syscall"

	"github.com/pkg/sftp"

	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
)

const (
	// piece is the packet size that every server takes.
	piece = 32 << 10
	// inFlight pieces fill a channel's window.
	inFlight = 64

	posixRename = "posix-rename@openssh.com"
)

func (s *session) Readlink(name string) (string, error) { return s.ReadLink(name) }

func (s *session) Rename(from, to string) error {
	if _, atomic := s.HasExtension(posixRename); atomic {
		return s.PosixRename(from, to)
	}
	return s.Client.Rename(from, to) // refuses to replace
}

// Link serves only a file that two renames will take away and bring back.
func (s *session) Link(existing, name string) error {
	_, links := s.HasExtension("hardlink@openssh.com")
	if _, atomic := s.HasExtension(posixRename); !links || !atomic {
		return errors.ErrUnsupported
	}
	return s.clarify(name, s.Client.Link(existing, name))
}

func (s *session) Mkdir(name string, perm fs.FileMode) error {
	if err := s.Client.Mkdir(name); err != nil || perm == fs.ModePerm {
		return s.clarify(name, err)
	}
	return s.Chmod(name, perm)
}

func (s *session) list(ctx context.Context, dir string) ([]fs.FileInfo, error) {
	entries, err := s.ReadDirContext(ctx, dir)
	if status, ok := errors.AsType[*sftp.StatusError](err); ok && status.Code == statusTooMany {
		err = filesys.ErrTooMany
	}
	return entries, err
}

// read asks for many pieces at once within the stated size, and then for one
// after the other. Package sftp would take a short answer to one of its own
// concurrent reads for the end of the file.
func (s *session) read(name string, size int64, part filesys.Range, w io.Writer) error {
	f, err := s.Open(name)
	if err != nil {
		return err
	}
	defer f.Close()
	var buffer []byte
	for offset, left := part.Offset, limit(part); left > 0; {
		length := int(min(left, max(size-offset+1, piece), inFlight*piece))
		if length > len(buffer) {
			buffer = make([]byte, length)
		}
		n, err := readPieces(f, buffer[:length], offset)
		if _, err := w.Write(buffer[:n]); err != nil {
			return err
		}
		if errors.Is(err, io.EOF) && !s.wire.ended() {
			return nil
		}
		if err != nil {
			return err
		}
		offset, left = offset+int64(n), left-int64(n)
	}
	return nil
}

func readPieces(f io.ReaderAt, buffer []byte, offset int64) (int, error) {
	answers := make([]struct {
		n   int
		err error
	}, (len(buffer)+piece-1)/piece)
	var all sync.WaitGroup
	for i := range answers {
		all.Go(func() {
			part := buffer[i*piece : min((i+1)*piece, len(buffer))]
			answers[i].n, answers[i].err = f.ReadAt(part, offset+int64(i*piece))
		})
	}
	all.Wait()
	for i, answer := range answers {
		if answer.err != nil {
			return i*piece + answer.n, answer.err
		}
	}
	return len(buffer), nil
}

// create makes a private file inside a private folder and moves it out, since
// package sftp sets no mode when it opens one.
func (s *session) create(name string, perm fs.FileMode) (_ file, err error) {
	const flags = os.O_WRONLY | os.O_CREATE | os.O_EXCL
	nest := name + ".d"
	inside := nest + "/new"
	defer func() {
		if err != nil && s.wire.ended() { // any step may have taken effect
			s.backend.leave(inside, nest, name)
		}
	}()
	if perm == anyone {
		return s.openFile(name, name, flags)
	}
	if err := s.Client.Mkdir(nest); err != nil {
		return nil, s.clarify(name, err)
	}
	defer s.discard(nest)
	if err := s.Chmod(nest, 0o700); err != nil {
		return nil, err
	}
	f, err := s.openFile(inside, name, flags)
	if err != nil {
		return nil, err
	}
	if err = f.Chmod(perm); err == nil {
		err = s.Rename(inside, name)
	}
	if err != nil {
		_ = f.Close() // the first failure is the one to report
		s.discard(inside)
		return nil, err
	}
	return f, nil
}

func (s *session) reopen(name string, flag int) (file, error) {
	// A server may append pieces in the order in which it gets to them, so an
	// append seeks to the end instead.
	return s.openFile(name, name, os.O_WRONLY|flag&^os.O_APPEND)
}

func (s *session) openFile(name, final string, flags int) (file, error) {
	f, err := s.OpenFile(name, flags)
	if err != nil {
		return nil, s.clarify(final, err)
	}
	write := filesys.WriterFunc(func(p []byte) (int, error) {
		n, err := f.Write(p)
		return n, s.clarify(final, err)
	})
	_, syncs := s.HasExtension("fsync@openssh.com")
	return &remoteFile{File: f, syncs: syncs, buffer: bufio.NewWriterSize(write, inFlight*piece/2)}, nil
}

// clarify recognizes a disk that is full or read-only, for which protocol 3 has
// no status. OpenSSH says just "Failure"; other servers quote the system.
func (s *session) clarify(name string, err error) error {
	const readOnly = 1 // SSH_FXE_STATVFS_ST_RDONLY
	status, vague := errors.AsType[*sftp.StatusError](err)
	if !vague {
		return err
	}
	message, _, _ := strings.Cut(status.Error(), `" (SSH_FX_`)
	if cause := quotedCause(message); cause != nil {
		return cause
	}
	switch disk, unknown := s.StatVFS(parent(name)); {
	case unknown != nil:
	case disk.Flag&readOnly != 0:
		return syscall.EROFS
	case disk.Blocks > 0 && disk.Bavail*disk.Frsize < inFlight*piece, disk.Files > 0 && disk.Ffree == 0:
		return filesys.ErrNoSpace
	}
	return err
}

// quotedCause returns the cause that the text of an SFTP status ends with, or nil.
func quotedCause(text string) error {
	text = strings.ToLower(text)
	for ending, cause := range map[string]error{
		"no such file or directory": fs.ErrNotExist,
		"permission denied":         fs.ErrPermission,
		"operation not permitted":   fs.ErrPermission,
		"read-only file system":     syscall.EROFS,
		"no space left on device":   filesys.ErrNoSpace,
		"quota exceeded":            filesys.ErrNoSpace,
		"not a directory":           filesys.ErrNotFolder,
		"is a directory":            filesys.ErrFolder,
		"directory not empty":       filesys.ErrNotEmpty,
	} {
		if strings.HasSuffix(text, ending) {
			return cause
		}
	}
	return nil
}

// A remoteFile gathers writes, so that many pieces travel at once.
type remoteFile struct {
	*sftp.File
	syncs  bool
	buffer *bufio.Writer
}

func (f *remoteFile) Write(p []byte) (int, error) { return f.buffer.Write(p) }
func (f *remoteFile) Close() error                { return cmp.Or(f.buffer.Flush(), f.File.Close()) }

func (f *remoteFile) Seek(offset int64, whence int) (int64, error) {
	if err := f.buffer.Flush(); err != nil {
		return 0, err
	}
	return f.File.Seek(offset, whence)
}

// Chmod comes after the last write, which would clear a setuid bit. A failure of
// that write stays in the buffer for Close to report.
func (f *remoteFile) Chmod(mode fs.FileMode) error {
	return cmp.Or(f.buffer.Flush(), f.File.Chmod(mode))
}

// Sync does what the server can.
func (f *remoteFile) Sync() error {
	if err := f.buffer.Flush(); err != nil || !f.syncs {
		return err
	}
	return f.File.Sync()
}

// Protocol 3 does not show access lists.
func (*session) hasACL(string) bool { return false }
func (*session) hidesACLs() bool    { return true }

func (s *session) owner(ctx context.Context, name string, info fs.FileInfo) (uid, gid int, sole bool) {
	stat, ok := info.Sys().(*sftp.FileStat)
	if !ok {
		return -1, -1, false
	}
	return int(stat.UID), int(stat.GID), s.wire.hasOneLink(path.Base(name), func() error {
		_, err := s.list(ctx, parent(name))
		return err
	})
}

func (s *session) setTime(name string, how filesys.Change) error {
	if how.ModTime.IsZero() {
		return nil
	}
	return s.Chtimes(name, how.ModTime, how.ModTime)
}

func (s *session) spare() []string { return []string{"/tmp", "."} }
