package review_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sluice-cd/sluice/internal/manifest/review"
)

func TestOnlyCredentialsAreUrgent(t *testing.T) {
	for urgent, entries := range map[bool][]string{
		false: {
			"DB_HOST=db", "PGPORT=5432", "smtpUser=shop", "AZURE_CLIENT_ID=0f8fad5b-d9cb-469f-a165-70867728950e", "USE_IDENTITY_AUTH=true", "SYNC_PERIOD=1h",
			"WORKERS=8", "REDIS=redis:6379", "repo=https://git.example/shop/deploy.git", "jdbc=jdbc:postgresql://db:5432/shop?ssl=true", "TOKEN_URL=https://id.example/oauth2/token",
			"password=password", "token=YourShopApiToken", "my.cnf=user=shop\npassword=secret", "config.yaml=api_url: https://shop.example\ntype: Bug",
			"password=changeme", "password=CHANGE_ME", "token=<token>", "key=your-key-here", "password=${PASSWORD}", "url=postgres://shop:changeme@db/shop",
			"config.yaml=auth: false\npassword: ${PASSWORD}", "config.json={\"tls\": {\"insecure\": false}}", "id.pub=ssh-ed25519 AAAAC3",
		},
		true: {
			"DB_PASSWORD=tulip-anvil-7", "password=5432", "PIN=1234", "dbPass=db", "STRIPE=tulip-anvil-7", "secret_id=ghp_" + strings.Repeat("a1", 18),
			"url=postgres://shop:tulip-anvil-7@db/shop", "address=https://hooks.example/services/T01/B02/k3Jd82hsLq0Pz7xV", "dsn=https://4f9a0c1e77b24d0a@errors.example/4",
			"database=Server=db;User=shop;Password=tulip-anvil-7", "url=https://api.example/?token=tulip", "config.yaml=user: ${USER}\npassword: tulip-anvil-7",
			"config.yaml=channel: ops\napi_url: https://hooks.example/T01/k3Jd82hsLq0Pz7xV", "password=MySecret2024",
			"users=ann:$apr1$x$y\nbob:$apr1$z$w", ".dockerconfigjson={\"auths\":{\"r.example\":{\"auth\":\"c2hvcDp0dWxpcA==\"}}}",
		},
	} {
		for _, entry := range entries {
			key, value, _ := strings.Cut(entry, "=")
			repository := files{
				"secret.yaml":          object("v1", "Secret", "a", fmt.Sprintf("stringData: {%q: %q}", key, value)),
				"b/kustomization.yaml": fmt.Sprintf("secretGenerator:\n- {name: b, literals: [%q]}\n- {name: c, files: [%s=value]}", entry, key),
				"b/value":              value + "\n",
			}
			if got := brief(run(t, nil, repository, review.Options{}), review.P1, repository); len(got) != map[bool]int{true: 3}[urgent] {
				t.Errorf("%q gives %q", entry, got)
			}
		}
	}
}

func TestAGeneratorsFiles(t *testing.T) {
	repository := files{
		"kustomization.yaml": "secretGenerator:\n- name: db\n  envs: [db.env, sops.env, ignored.env]\n",
		"db.env":             "\uFEFF# The database.\r\nHOST=db\r\nPASSWORD=tulip-anvil-7\r\n# sluice:ignore secret-file only the demo has it\r\nTOKEN=tulip-anvil-8\r\n",
		"sops.env":           "KEY=ENC[AES256_GCM,data:q83v,type:str]\nsops_age__list_0__map_recipient=age1qqq\n",
		"ignored.env":        "SALT=tulip-anvil-9\n",
	}
	tracked := func() []string { return []string{"kustomization.yaml", "db.env", "sops.env"} }
	found := run(t, nil, repository, review.Options{Repository: tracked})
	if expect(t, brief(found, review.P1, repository), "P0 secret-file db.env: PASSWORD=tulip-anvil-7"); strings.Contains(fmt.Sprint(found), "tulip") {
		t.Errorf("a value is repeated: %v", found)
	}
}

func TestWhatSOPSKeepsFromBuildingIsNoP0(t *testing.T) {
	const encrypted = "{\n\t\"data\": \"ENC[AES256_GCM,data:q83v,type:str]\",\n\t\"sops\": {\"version\": \"3.9.0\"}\n}\n"
	repository := files{"kustomization.yaml": "resources: [db.yaml]", "db.yaml": encrypted}
	expect(t, notable(run(t, nil, repository, review.Options{}), repository), "P2 not-reviewed kustomization.yaml: resources: [db.yaml]")
}
