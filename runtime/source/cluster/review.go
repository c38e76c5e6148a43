package cluster

import (
	"context"
	"encoding/json"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
)

// ReviewToken returns the user of a token that the API server accepts for an audience, and "" for any other.
func (s *Source) ReviewToken(ctx context.Context, token, audience string) (string, error) {
	review := authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token, Audiences: []string{audience}}}
	body, _ := json.Marshal(review) // it holds only strings
	body, err := s.core.Post().AbsPath("/apis", authenticationv1.SchemeGroupVersion.String(), "tokenreviews").
		SetHeader("Content-Type", "application/json").Body(body).DoRaw(ctx)
	if err == nil {
		err = json.Unmarshal(body, &review)
	}
	// An authenticator that knows nothing of audiences answers without one.
	if err != nil || !review.Status.Authenticated || !slices.Contains(review.Status.Audiences, audience) {
		return "", err
	}
	return review.Status.User.Username, nil
}
