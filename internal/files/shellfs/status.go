package shellfs

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"syscall"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
)

// The exit statuses of the scripts. They alone decide a failure's cause: the words of a
// program only ever reach the message.
const (
	exitUnsupported = 90
	exitFolder      = 91
	exitSpecial     = 92
	exitNotFolder   = 93
	exitPlanted     = 94
	exitChanged     = 95
	exitStaged      = 96 // the old file was touched, and the staged one is kept
	exitCutShort    = 97
	exitNotFound    = 98
	exitDenied      = 99
	exitNoSpace     = 100
	exitReadOnly    = 101
	exitNotEmpty    = 102
	exitTailFailed  = 103 // see isWhole
	exitStagedFull  = 104 // exitStaged, on a full disk
	exitUncheckable = 105
	exitOvertaken   = 106 // another wrote the file during its check
	exitNotPutBack  = 107
	exitOthersOwn   = 108
	exitSignal      = 128 // and the signal's number
)

var causes = map[int]error{
	exitUnsupported: fault.Unsupported.Errorf("the server has no stat program"),
	exitFolder:      filesys.ErrFolder,
	exitSpecial:     filesys.ErrSpecial,
	exitNotFolder:   filesys.ErrNotFolder,
	exitPlanted:     filesys.ErrPlanted,
	exitChanged:     filesys.ErrChanged,
	exitCutShort:    errors.New("the content did not arrive whole"),
	exitNotFound:    fs.ErrNotExist,
	exitDenied:      fs.ErrPermission,
	exitNoSpace:     filesys.ErrNoSpace,
	exitReadOnly:    syscall.EROFS,
	exitNotEmpty:    filesys.ErrNotEmpty,
	exitStagedFull:  filesys.ErrNoSpace,
	exitUncheckable: errTooLargeToCheck,
	exitOvertaken:   filesys.ErrChanged,
	exitNotPutBack:  errors.New("the server could not write it, as on a full disk"),
	exitOthersOwn:   filesys.ErrOthersOwn,
}

// A complaint is a failure whose cause the script could not find.
type complaint struct {
	status int
	said   string
}

func (c complaint) Error() string {
	return fmt.Sprintf("the server says %s (status %d)", c.said, c.status)
}

// failure returns the error of a script that has ended with status.
func failure(status int, stderr string) error {
	if cause, known := causes[status]; known {
		return cause
	}
	if status > exitSignal {
		return filesys.ErrKilled
	}
	last := "nothing"
	for line := range strings.Lines(stderr) {
		// A line that was cut off is left out: masking would not know a part of a secret.
		if line, whole := strings.CutSuffix(line, "\n"); whole && line != "" {
			last = line
		}
	}
	return complaint{status, last}
}

// isWhole reports whether a part of a file has arrived in spite of err. Where SIGPIPE is
// ignored, tail fails when head has had enough.
func isWhole(err error, got, wanted int64) bool {
	unexplained, _ := errors.AsType[complaint](err)
	return unexplained.status == exitTailFailed && got == wanted
}
