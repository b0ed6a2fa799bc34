package gateway

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/files/staging"
	"github.com/hostlink-sdk/hostlink/internal/localfile"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
)

const (
	maxUpload = 1 << 30
	maxListed = 100_000
)

// scratchNote tells a model the way to files that its own user cannot open.
const scratchNote = "The scratch folder is on a gateway. If your shell cannot open it, use " +
	"`hostlink scratch put LOCAL [NAME]` before host_put and `hostlink scratch get NAME [LOCAL]` after host_get."

// scratchRoutes let an agent under another user, or on another machine, reach
// its own run's scratch folder and no other.
func scratchRoutes() []route {
	const file = " /v1/scratch/{name...}"
	return []route{
		endpoint("GET /v1/scratch", agentRole, "List the files of the run's scratch folder", listScratch, "under"),
		{pattern: "GET" + file, role: agentRole, summary: "Read a file's bytes", serve: inScratch(sendFile)},
		{
			pattern: "PUT" + file, role: agentRole, summary: "Write the body to a file, whole or not at all",
			query: []string{"mode"}, serve: inScratch(receiveFile),
		},
		{pattern: "DELETE" + file, role: agentRole, summary: "Remove a file or folder", serve: inScratch(removeFiles)},
	}
}

type scratchHandler func(w http.ResponseWriter, r *request, scratch *os.Root, name string) error

func inScratch(handle scratchHandler) func(http.ResponseWriter, *request) error {
	return func(w http.ResponseWriter, r *request) error {
		return r.withScratch(r.PathValue("name"), func(scratch *os.Root, name string) error {
			return handle(w, r, scratch, name)
		})
	}
}

// withScratch calls use with the folder as a root, which no link leads out of.
func (r *request) withScratch(name string, use func(scratch *os.Root, name string) error) error {
	giveBack, err := r.run.agent.requests.Take(0)
	if err != nil {
		return err
	}
	defer giveBack()
	dir := r.run.runner.Tools().Scratch()
	if name = path.Clean(strings.TrimPrefix(name, dir+"/")); !fs.ValidPath(name) {
		return fault.BadArguments.Errorf("the name is not inside the scratch folder").Next("Give a path from there")
	}
	scratch, err := os.OpenRoot(dir)
	if err == nil {
		defer scratch.Close()
		err = use(scratch, name)
	}
	_, coded := errors.AsType[*fault.Error](err)
	switch {
	case err == nil || coded:
		return err
	case errors.Is(err, fs.ErrNotExist):
		return fault.NotFound.Errorf("the scratch folder has no %s", name).Next("Check the name")
	}
	return fault.Failed.Errorf("the scratch folder refused: %w", err).
		Next("Check the name, and the gateway's free space")
}

func listScratch(r *request, _ nothing) ([]api.File, error) {
	files := []api.File{}
	err := r.withScratch(r.URL.Query().Get("under"), func(scratch *os.Root, under string) error {
		return fs.WalkDir(scratch.FS(), under, func(name string, entry fs.DirEntry, err error) error {
			if err = cmp.Or(err, r.Context().Err()); err != nil || entry.IsDir() || staging.Is(entry.Name()) {
				return err
			}
			if len(files) == maxListed {
				return fault.TooLarge.Errorf("there are more than %d files", maxListed).Next("Name a folder with fewer")
			}
			info, err := entry.Info()
			if err == nil {
				relative := strings.TrimPrefix(name, under+"/")
				if name == under {
					relative = "."
				}
				files = append(files, api.File{
					Name: relative, Size: info.Size(), Mode: info.Mode().Perm(), Link: !info.Mode().IsRegular(),
				})
			}
			return err
		})
	})
	return files, err
}

func sendFile(w http.ResponseWriter, r *request, scratch *os.Root, name string) error {
	info, err := scratch.Stat(name)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return fault.BadArguments.Errorf("%s is not a file", name).Next("List a folder at /v1/scratch?under=NAME")
	}
	file, err := scratch.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	http.ServeContent(w, r.Request, "", info.ModTime(), file)
	return nil
}

func receiveFile(w http.ResponseWriter, r *request, scratch *os.Root, name string) error {
	mode, err := strconv.ParseUint(cmp.Or(r.URL.Query().Get("mode"), "644"), 8, 9)
	if err != nil {
		return fault.BadArguments.Errorf("the mode is not an octal number up to 777").
			Next("Correct it, or leave it out")
	}
	tooLarge := fault.TooLarge.Errorf("the file is longer than %d bytes", maxUpload).Next("Send it in parts")
	if r.ContentLength > maxUpload {
		return tooLarge
	}
	body := upload{r, http.MaxBytesReader(w, r.Body, maxUpload), http.NewResponseController(w)}
	err = localfile.ReplaceIn(scratch, name, fs.FileMode(mode), body)
	if _, tooLong := errors.AsType[*http.MaxBytesError](err); tooLong {
		return tooLarge
	}
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}

// An upload is a body that may take longer than readTimeout, if it keeps coming.
// It fails once its request's run has ended.
type upload struct {
	request *request
	body    io.Reader
	control *http.ResponseController
}

func (u upload) Read(p []byte) (int, error) {
	_ = u.control.SetReadDeadline(time.Now().Add(readTimeout)) // if it fails, the server's own deadline stands
	n, err := u.body.Read(p)
	return n, cmp.Or(u.request.Context().Err(), err)
}

func removeFiles(w http.ResponseWriter, _ *request, scratch *os.Root, name string) error {
	_, err := scratch.Lstat(name)
	if err == nil {
		err = scratch.RemoveAll(name)
	}
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}
