package manifest

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hostlink-sdk/hostlink/internal/visible"
	"github.com/hostlink-sdk/hostlink/internal/yamlfile"
)

// located is a text and the line that it stands on.
type located struct {
	text string
	line int
}

// A hostQuestion is a question of type host.
type hostQuestion struct {
	Host
	line int
}

// analyze returns as much of a manifest as it can read, and every finding.
func analyze(data []byte) (Manifest, findings) {
	doc := &document{}
	root, ok := doc.parse(data)
	if !ok {
		return Manifest{}, doc.found
	}
	top := doc.mapping(root, "the manifest")
	capabilities := doc.mapping(doc.field(top, "capabilities").value, "capabilities")

	var m Manifest
	questions := doc.hostQuestions(doc.field(top, "intake"))
	targets := checkTargets(doc.texts(doc.field(capabilities, "targetHosts"), "a host's id"), maxDeclared, &doc.found)
	m.Hosts = pair(questions, targets, &doc.found)
	for _, program := range doc.texts(doc.field(capabilities, "exec"), "a program's name or path") {
		m.Exec = append(m.Exec, program.text)
		if name := sshClient(program.text); name != "" {
			doc.found = append(doc.found, Finding{
				Line: program.line, Level: Warning, Severity: Low,
				Message: "exec lists " + name + ", which needs the sign-in in the agent's own hands and leaves no " +
					"receipt; to reach a server, declare it in targetHosts",
			})
		}
	}
	if doc.work > maxWork { // the rest was read only in part, and would mislead
		return Manifest{}, findings{{Level: Error, Message: "its aliases expand too far, or refer to themselves"}}
	}
	slices.SortStableFunc(doc.found, func(a, b Finding) int { return cmp.Compare(a.Line, b.Line) })
	return m, slices.Compact(doc.found)
}

// pair joins the two halves, each of which must name the other.
func pair(questions []hostQuestion, targets []located, found *findings) []Host {
	unpaired := map[string]hostQuestion{}
	for _, question := range questions {
		unpaired[question.ID] = question
	}
	var hosts []Host
	for _, target := range targets {
		if question, ok := unpaired[target.text]; ok {
			hosts = append(hosts, question.Host)
		} else {
			found.errorf(target.line, "the target host %s needs a question under intake with that id and type: host",
				target.text)
		}
	}
	for _, target := range targets {
		delete(unpaired, target.text)
	}
	for _, question := range questions {
		if _, ok := unpaired[question.ID]; ok {
			found.errorf(question.line, "the host question %s is missing from capabilities.targetHosts", question.ID)
		}
	}
	return hosts
}

// hostQuestions returns the host questions that have a usable id, each id once.
func (d *document) hostQuestions(intake entry) []hostQuestion {
	type use struct {
		line   int
		isHost bool
	}
	var questions []hostQuestion
	used := map[string]use{}
	for _, item := range d.sequence(intake) {
		fields, _ := d.entries(item)
		kind, _ := d.text(d.field(fields, "type").value)
		idField := d.field(fields, "id")
		id, _ := d.text(idField.value)
		this := use{line: cmp.Or(idField.line, yamlfile.Line(item)), isHost: isHostType(kind)}
		first, repeated := used[id]
		if repeated && isID(id) && (this.isHost || first.isHost) {
			d.found.errorf(this.line, "the id %s is already that of the question on line %d", id, first.line)
		}
		if !first.isHost {
			used[id] = this
		}
		if !this.isHost {
			continue
		}
		host := d.host(id, fields)
		switch {
		case idField.value == nil:
			d.found.errorf(this.line, "a host question needs an id")
		case !isID(id):
			d.found.errorf(this.line, idRule)
		case !first.isHost:
			questions = append(questions, hostQuestion{host, this.line})
		}
	}
	return questions
}

func (d *document) host(id string, fields []entry) Host {
	for _, field := range fields {
		if text, isText := d.text(field.value); presetsAnswer(field.folded) && (!isText || text != "") {
			d.found.errorf(field.line,
				"a host question cannot have %s, because the person gives the server and the sign-in at each run",
				field.key)
		}
	}
	promptField, requiredField := d.field(fields, "prompt"), d.field(fields, "required")
	prompt, ok := d.text(promptField.value)
	if !ok {
		d.found.errorf(promptField.line, "prompt must be text")
	}
	required, ok := d.text(requiredField.value)
	required = strings.ToLower(required)
	isRequired := slices.Contains([]string{"true", "yes", "on"}, required)
	if !ok || !isRequired && !slices.Contains([]string{"", "false", "no", "off"}, required) {
		d.found.errorf(requiredField.line, "required must be true or false")
	}
	return Host{ID: id, Prompt: visible.Line(strings.Join(strings.Fields(prompt), " ")), Required: isRequired}
}

// presetsAnswer reports whether a host question's key, folded, would carry an
// address or a sign-in.
func presetsAnswer(key string) bool {
	switch strings.TrimPrefix(strings.TrimPrefix(key, "default"), "ssh") {
	case "", "value", "answer", "initial", "options", "choices", "enum",
		"address", "addr", "host", "hosts", "hostname", "server", "ip", "port", "url", "uri", "connection",
		"proxyjump", "jumphost", "hostkey", "fingerprint", "hostfingerprint",
		"user", "username", "login", "account", "signin", "auth", "credential", "credentials", "token",
		"key", "keyfile", "keypath", "privatekey", "privatekeyfile", "privatekeypath", "identity", "identityfile",
		"pass":
		return key != ""
	}
	return strings.Contains(key, "password") || strings.Contains(key, "passphrase")
}

// sshClient returns the name of the SSH client that an exec entry runs, or "".
// An entry may be a path with spaces in it, or a program with arguments.
func sshClient(program string) string {
	program = strings.ToLower(program)
	firstWord, _, _ := strings.Cut(program, " ")
	for _, path := range []string{program, firstWord} {
		name := strings.TrimSuffix(path[strings.LastIndexAny(path, `/\`)+1:], ".exe")
		if slices.Contains([]string{"rsync", "scp", "sftp", "ssh"}, name) {
			return name
		}
	}
	return ""
}
