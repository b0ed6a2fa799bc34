package receipt

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

const (
	transcriptSuffix = ".log"
	recordingSuffix  = ".cast"
)

// Transcript starts the next file for what a shell on a host was sent and
// printed, host-ID-shell-N.log, and returns it with its N. Each write reaches the
// file at once. Closing the recorder closes it too.
func (r *Recorder) Transcript(id string) (_ io.WriteCloser, n int, err error) {
	var log *logFile
	err = r.locked(id, func() error {
		for taken := true; taken; { // another host's id may look like this name
			r.shells[id]++
			n = r.shells[id]
			taken = r.logs[shellFileName(id, n, transcriptSuffix)] != nil
		}
		log, err = r.log(shellFileName(id, n, transcriptSuffix))
		return err
	})
	if err != nil {
		return nil, 0, err
	}
	return &shellFile{r, log}, n, nil
}

// Recording starts host-ID-shell-N.cast, for the asciicast of the shell whose
// transcript has that N. Each write must be whole lines.
func (r *Recorder) Recording(id string, n int) (io.WriteCloser, error) {
	file := &shellFile{recorder: r}
	err := r.locked(id, func() (err error) {
		file.log, err = r.log(shellFileName(id, n, recordingSuffix))
		return err
	})
	if err != nil {
		return nil, err
	}
	return file, nil
}

// A Recording is a shell's asciicast file, which a player such as asciinema replays.
type Recording struct {
	// Shell is the name by which the calls know it, such as web-shell-1.
	Shell string
	Path  string
}

// Recordings lists those of the receipt in dir. That of an open shell still grows.
func Recordings(dir string) ([]Recording, error) {
	dir = locate(dir)
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, unreadable(err)
	}
	var found []Recording
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), recordingSuffix); ok && entry.Type().IsRegular() {
			found = append(found, Recording{strings.TrimPrefix(name, "host-"), filepath.Join(dir, entry.Name())})
		}
	}
	return found, nil
}

func shellFileName(id string, n int, suffix string) string {
	return fmt.Sprintf("host-%s-shell-%d%s", id, n, suffix)
}

type shellFile struct {
	recorder *Recorder
	log      *logFile
}

func (f *shellFile) Write(text []byte) (int, error) {
	if err := f.recorder.locked("", func() error { return f.log.append(text) }); err != nil {
		return 0, err
	}
	return len(text), nil
}

func (f *shellFile) Close() error {
	f.recorder.mu.Lock()
	defer f.recorder.mu.Unlock()
	return failed(f.log.close())
}
