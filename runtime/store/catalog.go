package store

import "context"

// SavedListing is what a server offered when it was last reached.
type SavedListing struct {
	Server  string
	Listing []byte
}

// Listings returns every saved listing.
func (s *Store) Listings(ctx context.Context) ([]SavedListing, error) {
	return collect(ctx, s.reader, func(l *SavedListing) []any { return []any{&l.Server, &l.Listing} }, `SELECT server, listing FROM catalog`)
}

// SaveListing replaces a server's listing.
func (s *Store) SaveListing(ctx context.Context, saved SavedListing) error {
	return s.change(ctx, func(t *tx) {
		t.exec(`INSERT INTO catalog VALUES ($1, $2) ON CONFLICT (server) DO UPDATE SET listing = excluded.listing`, saved.Server, saved.Listing)
	})
}

// DeleteListing forgets a server.
func (s *Store) DeleteListing(ctx context.Context, server string) error {
	return s.change(ctx, func(t *tx) { t.exec(`DELETE FROM catalog WHERE server = $1`, server) })
}
