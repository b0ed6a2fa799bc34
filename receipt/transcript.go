package receipt

import (
	"fmt"
	"io"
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
			taken = r.logs[transcriptName(id, n)] != nil
		}
		log, err = r.log(transcriptName(id, n))
		return err
	})
	if err != nil {
		return nil, 0, err
	}
	return &transcript{r, log}, n, nil
}

func transcriptName(id string, n int) string { return fmt.Sprintf("host-%s-shell-%d.log", id, n) }

type transcript struct {
	recorder *Recorder
	log      *logFile
}

func (t *transcript) Write(text []byte) (int, error) {
	if err := t.recorder.locked("", func() error { return t.log.append(text) }); err != nil {
		return 0, err
	}
	return len(text), nil
}

func (t *transcript) Close() error {
	t.recorder.mu.Lock()
	defer t.recorder.mu.Unlock()
	return failed(t.log.close())
}
