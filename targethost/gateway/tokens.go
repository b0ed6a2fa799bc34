package gateway

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/localfile"
	"github.com/hostlink-sdk/hostlink/internal/service/names"
	"github.com/hostlink-sdk/hostlink/internal/service/store"
	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
	"github.com/hostlink-sdk/hostlink/targethost/observe"
)

// firstOperator names the token that a new gateway writes to its folder.
const firstOperator = "operator"

// tokenRecords holds operators' and members' tokens by name. A run's token is
// never stored, as no run outlives the process.
const tokenRecords store.Bucket[tokenRecord] = "tokens"

type tokenRecord struct {
	api.Token
	Hash string `json:"hash"`
}

func (g *Gateway) loadTokens() error {
	records, err := list(g.db, tokenRecords, "")
	if err == nil && (g.config.ResetToken ||
		!slices.ContainsFunc(records, func(r tokenRecord) bool { return r.Role == api.Operator })) {
		if err = g.issueFirstToken(); err == nil {
			records, err = list(g.db, tokenRecords, "")
		}
	}
	for _, record := range records {
		g.keyring.add(g.life, record.Hash, record.Token, nil)
	}
	return err
}

// issueFirstToken writes the file first, so that a crash leaves no token that
// nobody has.
func (g *Gateway) issueFirstToken() error {
	value, hash := newToken(api.Operator)
	path := filepath.Join(g.config.Dir, api.TokenFile)
	if err := localfile.Replace(path, []byte(value+"\n")); err != nil {
		return store.ErrFailed.Errorf("the operator's token cannot be written: %w", err).
			Next("Check the folder's rights and free space")
	}
	g.config.Log.Info("wrote the operator's token", "file", path)
	return put(g.db, tokenRecords, firstOperator, tokenRecord{api.Token{Name: firstOperator, Role: api.Operator}, hash})
}

func (g *Gateway) tokenRoutes() []route {
	return []route{
		endpoint("GET /v1/tokens", api.Operator, "List operators' and members' tokens", g.listTokens),
		endpoint("POST /v1/tokens", api.Operator, "Issue a token, whose value is given this once", g.issueToken),
		endpoint("DELETE /v1/tokens/{name}", api.Operator, "Revoke a token", g.revokeToken),
	}
}

func (g *Gateway) listTokens(*request, nothing) ([]api.Token, error) {
	records, err := list(g.db, tokenRecords, "")
	tokens := []api.Token{}
	for _, record := range records {
		tokens = append(tokens, record.Token)
	}
	return tokens, err
}

func (g *Gateway) issueToken(_ *request, token api.Token) (api.IssuedToken, error) {
	if err := settleToken(&token); err != nil {
		return api.IssuedToken{}, err
	}
	g.changing.Lock()
	defer g.changing.Unlock()
	value, hash := newToken(token.Role)
	err := g.db.Update(func(tx *store.Tx) error {
		if _, taken, err := tokenRecords.Get(tx, token.Name); err != nil || taken {
			return cmp.Or[error](err, api.ErrConflict.Errorf("there is already a token named %s", token.Name).
				Next("Revoke it, or choose another name"))
		}
		return tokenRecords.Put(tx, token.Name, tokenRecord{token, hash})
	})
	if err != nil {
		return api.IssuedToken{}, err
	}
	g.keyring.add(g.life, hash, token, nil)
	return api.IssuedToken{Token: token, Value: mask.NewSecret("token", value)}, nil
}

func settleToken(token *api.Token) error {
	if err := names.Check("token", token.Name); err != nil {
		return err
	}
	switch token.Role {
	case api.Operator:
		if token.Workspace != "" || token.Person || len(token.Scopes) > 0 {
			return fault.BadArguments.Errorf("an operator's token cannot be narrowed").
				Next("Leave out the workspace, person and scopes, or issue a member's")
		}
		return nil
	case api.Member:
		token.Workspace = cmp.Or(token.Workspace, defaultWorkspace)
		unknown := func(scope observe.Scope) bool {
			return scope != observe.ScopeRead && scope != observe.ScopeRequest && scope != observe.ScopeManage
		}
		if len(token.Scopes) == 0 || slices.ContainsFunc(token.Scopes, unknown) {
			return fault.BadArguments.Errorf("a member's token has no scope, or an unknown one").
				Next("Choose from read, request and manage")
		}
		return names.Check("workspace", token.Workspace)
	}
	return fault.BadArguments.Errorf("the role is not operator or member").
		Next("Choose one; an agent's token comes from starting a run")
}

// revokeToken shuts the token out first, which a full disk cannot prevent, and
// removes its record last, so that after any failure it can be revoked again.
func (g *Gateway) revokeToken(r *request, _ nothing) (nothing, error) {
	g.changing.Lock()
	defer g.changing.Unlock()
	records, err := list(g.db, tokenRecords, "")
	i := slices.IndexFunc(records, func(record tokenRecord) bool { return record.Name == r.PathValue("name") })
	if i < 0 {
		return nothing{}, cmp.Or[error](err, fault.NotFound.Errorf("no token has that name").
			Next("List them with hostlink tokens list"))
	}
	revoked := records[i]
	g.keyring.revoke(revoked.Hash)
	if revoked.Role == api.Member {
		if err := g.broker.RevokeRequester(revoked.Workspace, revoked.Name); err != nil {
			return nothing{}, err
		}
	}
	return nothing{}, remove(g.db, tokenRecords, revoked.Name)
}
