package oidcprovider

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/zitadel/oidc/v3/example/server/storage"
	"github.com/zitadel/oidc/v3/pkg/oidc"
	"github.com/zitadel/oidc/v3/pkg/op"
)

// directory is the library's in-memory storage, with this provider's users, clients, claims and keys.
type directory struct {
	*storage.Storage
	groups sync.Map // a user's name to []string
	// keys is another storage, since each is made with a key of its own.
	keys atomic.Pointer[storage.Storage]
}

func newDirectory() *directory {
	d := &directory{}
	d.Storage = storage.NewStorageWithClients(d, nil)
	d.keys.Store(d.Storage)
	return d
}

func (d *directory) rotate() { d.keys.Store(storage.NewStorageWithClients(d, nil)) }

func (d *directory) SigningKey(ctx context.Context) (op.SigningKey, error) {
	return d.keys.Load().SigningKey(ctx)
}

func (d *directory) KeySet(ctx context.Context) ([]op.Key, error) { return d.keys.Load().KeySet(ctx) }

func (d *directory) ExampleClientID() string { return PublicClient }

func (d *directory) GetUserByID(id string) *storage.User { return d.GetUserByUsername(id) }

func (d *directory) GetUserByUsername(name string) *storage.User {
	if _, known := d.groups.Load(name); !known {
		return nil
	}
	return &storage.User{ID: name, Username: name}
}

func (d *directory) SetUserinfoFromRequest(_ context.Context, info *oidc.UserInfo, request op.IDTokenRequest, _ []string) error {
	groups, _ := d.groups.Load(request.GetSubject())
	info.Subject = request.GetSubject()
	info.AppendClaims("groups", groups)
	return nil
}

func (d *directory) GetPrivateClaimsFromRequest(_ context.Context, request op.TokenRequest, _ []string) (map[string]any, error) {
	groups, _ := d.groups.Load(request.GetSubject())
	return map[string]any{"groups": groups, "scope": strings.Join(request.GetScopes(), " ")}, nil
}

type resourceKey struct{}

// AuthRequestByCode makes RFC 8707's resource the audience.
func (d *directory) AuthRequestByCode(ctx context.Context, code string) (op.AuthRequest, error) {
	request, err := d.Storage.AuthRequestByCode(ctx, code)
	if resource, _ := ctx.Value(resourceKey{}).(string); resource != "" && err == nil {
		return forResource{request, resource}, nil
	}
	return request, err
}

type forResource struct {
	op.AuthRequest
	resource string
}

func (r forResource) GetAudience() []string { return []string{r.resource} }

func (*directory) GetClientByClientID(_ context.Context, id string) (op.Client, error) {
	if id != PublicClient && id != ConfidentialClient {
		return nil, errors.New("there is no such client")
	}
	return client{storage.NativeClient(id, "http://127.0.0.1/callback", "http://127.0.0.1/dashboard/callback")}, nil
}

func (*directory) AuthorizeClientIDSecret(_ context.Context, id, secret string) error {
	if id != ConfidentialClient || secret != ClientSecret {
		return errors.New("the secret is wrong")
	}
	return nil
}

type client struct{ *storage.Client }

func (client) AccessTokenType() op.AccessTokenType { return op.AccessTokenTypeJWT }

func (client) IsScopeAllowed(string) bool { return true }

func (c client) AuthMethod() oidc.AuthMethod {
	if c.GetID() == ConfidentialClient {
		return oidc.AuthMethodBasic
	}
	return oidc.AuthMethodNone
}
