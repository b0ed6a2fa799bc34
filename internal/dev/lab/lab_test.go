package lab_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hostlink-sdk/hostlink/internal/dev/lab"
)

// fatalRecorder keeps the message with which a helper would end a test.
type fatalRecorder struct {
	testing.TB
	message string
}

func (r *fatalRecorder) Fatalf(format string, args ...any) { r.message = fmt.Sprintf(format, args...) }

func TestOutsideItsNamespaceAHelperNamesTheCommand(t *testing.T) {
	t.Setenv("LAB_NEAR", "")
	recorder := &fatalRecorder{TB: t}
	lab.Env(recorder, "LAB_NEAR")
	assert.Contains(t, recorder.message, "internal/dev/lab/lab run go test -tags lab")
}
