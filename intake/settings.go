package intake

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml/ast"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/localfile"
	"github.com/hostlink-sdk/hostlink/internal/ssh/sshconfig"
	"github.com/hostlink-sdk/hostlink/internal/yamlfile"
	"github.com/hostlink-sdk/hostlink/targethost"
)

// maxSettings is ample for a dozen lines with their comments.
const maxSettings = 16 << 10

// Settings describes one host in a runner's own configuration. It holds no
// secret. An empty field leaves that open, as a flag that is not given does.
//
//	host: box.example.com
//	user: deploy
//	identity_file: ~/.ssh/deploy
//	fingerprint: SHA256:...
//	workdir: /srv/app
type Settings struct {
	Host         string `json:"host"`           // [user@]host[:port]
	User         string `json:"user,omitempty"` // for a Host that has none
	Port         uint16 `json:"port,omitempty"` // likewise
	IdentityFile string `json:"identity_file,omitempty"`
	Fingerprint  string `json:"fingerprint,omitempty"`
	Workdir      string `json:"workdir,omitempty"`

	Shell targethost.ShellKind `json:"shell,omitempty"`

	// The names of the variables that hold the secrets.
	PasswordEnv     string `json:"password_env,omitempty"`
	PassphraseEnv   string `json:"passphrase_env,omitempty"`
	SudoPasswordEnv string `json:"sudo_password_env,omitempty"`
}

// LoadSettings reads a file with [ParseSettings]. A relative identity_file
// starts at that file's folder.
func LoadSettings(path string) (Settings, error) {
	settings, err := loadSettings(path)
	if err == nil && settings.Host == "" {
		return Settings{}, errNoHost().About(path)
	}
	return settings, err
}

func errNoHost() *fault.Error {
	return ErrBadSettings.Errorf("the settings name no host").Next("Add a line such as host: box.example.com")
}

// loadSettings takes a block with no host too, which several hosts can share.
func loadSettings(path string) (Settings, error) {
	data, err := localfile.ReadText(path, maxFile)
	if err != nil {
		return Settings{}, ErrBadSettings.Errorf("the settings file cannot be read: %w", withoutPath(err)).
			Next("Check its path")
	}
	settings, err := parseSettings(data)
	if err != nil {
		return Settings{}, fault.From(err).About(path)
	}
	if key := settings.IdentityFile; key != "" && !filepath.IsAbs(key) && key[0] != '~' {
		settings.IdentityFile = filepath.Join(filepath.Dir(path), key)
	}
	return settings, nil
}

// ParseSettings reads a block of YAML or JSON. Keys may also be spelled as in
// identityFile or IdentityFile. An unknown key is refused, since a misspelt
// fingerprint would otherwise pin nothing. Errors give a line's number and never
// its text.
func ParseSettings(data []byte) (Settings, error) {
	settings, err := parseSettings(data)
	if err == nil && settings.Host == "" {
		return Settings{}, errNoHost()
	}
	return settings, err
}

func parseSettings(data []byte) (Settings, error) {
	pairs, err := parseBlock(data)
	if err != nil {
		return Settings{}, err
	}
	var s Settings
	var port, version, shell string
	fields := map[string]*string{
		"version": &version, "host": &s.Host, "user": &s.User, "port": &port, "identityfile": &s.IdentityFile,
		"fingerprint": &s.Fingerprint, "workdir": &s.Workdir, "shell": &shell,
		"passwordenv": &s.PasswordEnv, "passphraseenv": &s.PassphraseEnv, "sudopasswordenv": &s.SudoPasswordEnv,
	}
	var wrong error
	for _, pair := range pairs {
		wrong = cmp.Or(wrong, assign(fields, pair))
	}
	written, _ := strconv.Atoi(version)
	if err := fault.CheckVersion("the settings block", written, 1); err != nil {
		return Settings{}, err // before any complaint about a key that we lack
	}
	s.Shell = shellKind(shell)
	number, err := strconv.ParseUint(cmp.Or(port, "22"), 10, 16)
	switch {
	case wrong != nil:
		return Settings{}, wrong
	case version != "" && version != "1":
		return Settings{}, ErrBadSettings.Errorf("the version is not a whole number from 1").Next("Leave it out")
	case err != nil || number == 0:
		return Settings{}, ErrBadSettings.Errorf("the port is not a whole number from 1 to 65535").
			Next("Correct it, or leave it out")
	case s.Shell.Check() != nil:
		return Settings{}, ErrBadSettings.Errorf("the shell is of no known kind").Next("Use posix, raw or sftp")
	case port != "":
		s.Port = uint16(number)
	}
	if s.Host != "" {
		_, _, err = s.address()
	}
	return s, err
}

func shellKind(text string) targethost.ShellKind {
	return targethost.ShellKind(strings.ToLower(strings.TrimSpace(text)))
}

func parseBlock(data []byte) ([]*ast.MappingValueNode, error) {
	if len(data) > maxSettings {
		return nil, fault.TooLarge.Errorf("the settings are larger than %d bytes", maxSettings).
			Next("Check that it is the right file")
	}
	root, problems := yamlfile.Parse(data)
	if block, ok := root.(*ast.MappingNode); ok {
		return block.Values, nil
	}
	if len(problems) > 0 && problems[0].Line > 0 {
		return nil, ErrBadSettings.Errorf("line %d: %s", problems[0].Line, problems[0].Text).
			Next("Look there for a tab, a no-break space, an open quote, a repeated key, a // comment or a pasted ``` fence")
	}
	return nil, ErrBadSettings.Errorf("the settings are not one block of keys and values").
		Next("Write one block of lines such as host: box.example.com")
}

// assign takes a value as it was written, so that a user named 007 stays that.
// A key that has been used stays in fields as nil.
func assign(fields map[string]*string, pair *ast.MappingValueNode) error {
	at := pair.Key.GetToken()
	key := yamlfile.Fold(at.Value)
	if key == "hostkey" { // as other tools call it
		key = "fingerprint"
	}
	field, known := fields[key]
	switch {
	case !known:
		return ErrBadSettings.Errorf("line %d has an unknown key", at.Position.Line).
			Next("Use host, user, port, identity_file, fingerprint, workdir and shell; " +
				"a secret goes in a variable that password_env, passphrase_env or sudo_password_env names")
	case field == nil:
		return ErrBadSettings.Errorf("line %d repeats a key", at.Position.Line).Next("Keep one of the two")
	}
	fields[key] = nil
	switch value := pair.Value.(type) {
	case *ast.StringNode, *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode:
		*field = strings.TrimSpace(value.GetToken().Value)
	case *ast.LiteralNode:
		*field = strings.TrimSpace(value.Value.Value)
	case *ast.NullNode:
	default:
		return ErrBadSettings.Errorf("line %d has a value that is not plain text", at.Position.Line).
			Next("Put the value in quotes")
	}
	// A template leaves a value empty when its variable is not set. Without these
	// two, a run would take another key, or sign in as the local user.
	if *field == "" && (key == "fingerprint" || key == "user") {
		return ErrBadSettings.Errorf("line %d has an empty %s", at.Position.Line, key).
			Next("Fill it in, or remove the line")
	}
	return nil
}

// address joins Host, User and Port, and returns them as text too.
func (s Settings) address() (string, targethost.Address, error) {
	address, err := targethost.ParseAddress(s.Host)
	if err != nil {
		return "", address, err
	}
	joined := targethost.Address{
		User: cmp.Or(address.User, s.User), Host: sshconfig.AsTyped(address.Host, s.Host),
		Port: cmp.Or(address.Port, s.Port),
	}
	if joined.User != cmp.Or(s.User, joined.User) || joined.Port != cmp.Or(s.Port, joined.Port) {
		return "", address, ErrBadSettings.Errorf("the host has another user or port than the settings beside it").
			Next("Give each in one place")
	}
	if joined.User == address.User && joined.Port == address.Port {
		return strings.TrimSpace(s.Host), address, nil
	}
	address, err = targethost.ParseAddress(joined.String())
	return joined.String(), address, err
}

// override takes a server from a flag, and keeps the user and port that it leaves out.
func (s *Settings) override(server string) error {
	address, err := targethost.ParseAddress(server)
	s.Host, s.User, s.Port = server, cmp.Or(address.User, s.User), cmp.Or(address.Port, s.Port)
	return err
}

func (s Settings) variables() []string {
	return slices.DeleteFunc([]string{s.PasswordEnv, s.PassphraseEnv, s.SudoPasswordEnv}, func(name string) bool {
		return name == ""
	})
}
