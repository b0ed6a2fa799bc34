package receipt

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"slices"

	"github.com/hostlink-sdk/hostlink/internal/localfile"
)

// journalSlack is how many bytes of finished calls a journal may carry.
const journalSlack = 1 << 20

// maxRewritten bounds the memory that dropping them takes. While more than this is
// pending, the journal grows as the logs do.
const maxRewritten = 8 << 20

// A journal lists the calls that have begun. Those that no log has are
// unfinished, so ending a call costs no write here.
type journal struct {
	path    string
	file    *os.File // nil until the next call needs it
	size    int64
	live    int64 // the part of size that is pending
	pending map[int64]entry
}

type entry struct {
	call Call
	size int64 // of its line
}

func (j *journal) add(call Call) error {
	line, err := encode(call, "")
	if err != nil {
		return err
	}
	if j.size > 2*j.live+journalSlack && j.live <= maxRewritten {
		if err := j.compact(); err != nil {
			return err
		}
	}
	if j.file == nil {
		if j.file, err = os.OpenFile(j.path, os.O_WRONLY|os.O_CREATE, 0o600); err != nil {
			return err
		}
	}
	if _, err := j.file.WriteAt(line, j.size); err != nil {
		return errors.Join(err, j.file.Truncate(j.size))
	}
	j.size += int64(len(line))
	j.live += int64(len(line))
	j.pending[call.Seq] = entry{call, int64(len(line))}
	return nil
}

func (j *journal) done(seq int64) {
	j.live -= j.pending[seq].size
	delete(j.pending, seq)
}

// compact leaves only the pending calls in the file.
func (j *journal) compact() error {
	var lines []byte
	for _, pending := range j.pending {
		line, err := encode(pending.call, "")
		if err != nil {
			return err
		}
		lines = append(lines, line...)
	}
	if err := j.close(); err != nil { // Windows replaces no open file
		return err
	}
	if err := localfile.Replace(j.path, lines); err != nil {
		return err
	}
	j.size = int64(len(lines))
	return nil
}

// unfinished returns the pending calls, oldest first.
func (j *journal) unfinished() []Call {
	var calls []Call
	for pending := range maps.Values(j.pending) {
		pending.call.Error = Unfinished
		pending.call.Message = "no outcome was recorded. The call may have run."
		calls = append(calls, pending.call)
	}
	slices.SortFunc(calls, func(a, b Call) int { return cmp.Compare(a.Seq, b.Seq) })
	return calls
}

func (j *journal) close() error {
	file := j.file
	if file == nil {
		return nil
	}
	j.file = nil
	return file.Close()
}
