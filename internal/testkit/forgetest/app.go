package forgetest

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

const appID, installationID = "1234", "5678"

type app struct {
	key  *rsa.PublicKey
	life time.Duration
}

// App installs a GitHub App whose tokens are said to last for life, which on
// GitHub is an hour, and returns the data of a Secret with its keys.
func (s *Server) App(t testing.TB, life time.Duration) map[string][]byte {
	t.Helper()
	if s.Provider != "github" {
		t.Fatal("only GitHub has Apps")
	}
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	must(t, err)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.app = &app{key: &key.PublicKey, life: life}
	return map[string][]byte{
		"githubAppID": []byte(appID), "githubAppInstallationID": []byte(installationID),
		"githubAppPrivateKey": pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}),
	}
}

func (s *Server) serveAppToken(w http.ResponseWriter, r *http.Request, a *app, assertion string) {
	var claims jwt.RegisteredClaims
	_, err := jwt.ParseWithClaims(assertion, &claims, func(*jwt.Token) (any, error) { return a.key, nil },
		jwt.WithValidMethods([]string{"RS256"}), jwt.WithIssuer(appID), jwt.WithExpirationRequired(), jwt.WithIssuedAt())
	switch {
	case err != nil || time.Until(claims.ExpiresAt.Time) > 10*time.Minute:
		refuse(w, http.StatusUnauthorized, "the JSON web token is not valid")
	case r.Method != http.MethodPost || r.URL.Path != "/api/v3/app/installations/"+installationID+"/access_tokens":
		refuse(w, http.StatusNotFound, "Not Found")
	default:
		token := "installation-" + rand.Text()
		s.mu.Lock()
		s.tokens[token] = true
		s.mu.Unlock()
		reply(w, http.StatusCreated, object{"token": token, "expires_at": time.Now().Add(a.life).UTC().Format(time.RFC3339)})
	}
}
