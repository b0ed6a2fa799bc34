package console

import (
	"bytes"
	"embed"
	"html/template"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"sync"
	"time"
)

// The scripts are one module, in which base.js comes first by its name.
// Each file of pages/ defines "main", and may use what the files of parts/ define.
//
//go:embed pages parts static
var files embed.FS

// views has the templates by their page's name. Each is parsed at its first use.
type views map[string]func() (*template.Template, error)

func parseViews() views {
	parsed := views{}
	pages, _ := fs.Glob(files, "pages/*.html") // only a bad pattern fails
	for _, page := range pages {
		parsed[strings.TrimSuffix(path.Base(page), ".html")] = sync.OnceValues(func() (*template.Template, error) {
			return template.New("").Funcs(functions()).ParseFS(files, "parts/*.html", page)
		})
	}
	return parsed
}

func functions() template.FuncMap {
	return template.FuncMap{
		"exact": exact, "diff": diffLines, "gist": gist, "capital": capital, "join": strings.Join,
		"number": number, "counted": counted, "size": size, "duration": duration,
	}
}

func (v views) render(name string, page frame) ([]byte, error) {
	view, err := v[name]()
	if err != nil {
		return nil, err
	}
	var html strings.Builder
	if err := view.ExecuteTemplate(&html, "layout", page); err != nil {
		return nil, err
	}
	// Done to the whole page, so that no template can forget it.
	return []byte(plain(html.String())), nil
}

// serveStatic serves all files of one kind as one, so that each area can have its own.
func serveStatic(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("file")
	kind, ok := map[string]string{"all.css": "*.css", "all.js": "*.js", "icon.svg": "icon.svg"}[name]
	if !ok {
		http.NotFound(w, r)
		return
	}
	var all []byte
	parts, _ := fs.Glob(files, "static/"+kind) // only a bad pattern fails
	for _, part := range parts {
		content, _ := files.ReadFile(part) // it is embedded
		all = append(all, content...)
	}
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(all))
}
