package console

import (
	"encoding/json"
	"mime"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/asciicast"
	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/receipt"
)

func shellsArea() area {
	return area{Title: "Shells", Path: "shells", open: hasRuns, routes: map[string]route{
		"GET /shells":                     listShells,
		"GET /shells/{run}/{shell}":       withShell(showShell),
		"GET /shells/{run}/{shell}/batch": withShell(sendBatch),
		"GET /shells/{run}/{shell}/cast":  withShell(sendRecording),
	}}
}

// A shell is one recording of a run.
type shell struct {
	Shell   string
	Path    string // of its page
	Started time.Time
	// Live says that its run is, and that the shell has not ended.
	Live bool
	file string
}

// findShells sets Shells. A recording whose header is still to be written is left out.
func (r *runView) findShells() {
	recordings, _ := receipt.Recordings(r.Dir) // the folder has just been read
	for _, recording := range recordings {
		if started, ended, err := glanceAt(recording.Path); err == nil {
			r.Shells = append(r.Shells, shell{
				Shell: recording.Shell, Path: "shells/" + url.PathEscape(r.ID) + "/" + url.PathEscape(recording.Shell),
				Started: started, Live: r.Live && !ended, file: recording.Path,
			})
		}
	}
	slices.SortStableFunc(r.Shells, func(a, b shell) int { return b.Started.Compare(a.Started) })
}

// glanceAt reads the first and the last line of a recording.
func glanceAt(recording string) (started time.Time, ended bool, _ error) {
	file, err := os.Open(recording)
	if err != nil {
		return time.Time{}, false, err
	}
	defer file.Close()
	header, _, err := asciicast.Read(file)
	return time.Unix(header.Timestamp, 0), asciicast.HasEnded(file), err
}

func (s shell) Status() badge {
	if s.Live {
		return badge{"Live", "good live"}
	}
	return badge{"Ended", "neutral"}
}

func listShells(v *visit) error {
	return v.show("shells", "Shells", v.pageOfRuns(func(run *runView) bool {
		run.findShells()
		return len(run.Shells) > 0
	}))
}

// withShell finds the shell that the path names. Its file never comes from the request.
func withShell(serve func(*visit, runView, shell) error) route {
	return func(v *visit) error {
		run, err := v.readRun()
		if err != nil {
			return err
		}
		run.findShells()
		for _, found := range run.Shells {
			if found.Shell == v.r.PathValue("shell") {
				return serve(v, run, found)
			}
		}
		return fault.NotFound.Errorf("the run has no recording of that shell").Next("Choose one from the list")
	}
}

func showShell(v *visit, run runView, s shell) error {
	return v.show("shell", s.Shell, struct {
		shell
		Run runView
	}{s, run})
}

func sendBatch(v *visit, _ runView, s shell) error {
	from, _ := strconv.ParseInt(v.form("from"), 10, 64) // what is no number is the start
	batch, err := readBatch(s.file, from)
	if err != nil {
		batch.Problem = "The rest of the recording cannot be read."
	}
	batch.Live = s.Live && err == nil
	v.w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(v.w).Encode(batch) // a browser that has gone needs no answer
	return nil
}

func sendRecording(v *visit, _ runView, s shell) error {
	v.w.Header().Set("Content-Type", "application/x-asciicast")
	v.w.Header().Set("Content-Disposition",
		mime.FormatMediaType("attachment", map[string]string{"filename": filepath.Base(s.file)}))
	http.ServeFile(v.w, v.r, s.file)
	return nil
}
