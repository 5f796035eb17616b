package remote

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestLoginAndAllowListFollowNoLink(t *testing.T) {
	isolate(t)
	store := serve(t, http.FileServerFS(chartFiles(t, "", "1.0.0")))
	mux := http.NewServeMux()
	mux.Handle("/linked/", http.StripPrefix("/linked", http.FileServerFS(chartFiles(t, store.URL+"/", "1.0.0"))))
	mux.Handle("/moved/", http.StripPrefix("/moved", http.FileServerFS(chartFiles(t, "", "1.0.0"))))
	mux.Handle("/moved/web-1.0.0.tgz", http.RedirectHandler(store.URL+"/web-1.0.0.tgz", http.StatusFound))
	s := serve(t, mux)
	s.locked.Store(true)
	both := slices.Sorted(slices.Values([]string{s.host(), store.host()}))
	for _, name := range []string{"linked", "moved"} {
		url := s.URL + "/" + name
		expect(t, New(Options{}), web(url, "1.0.0"), "!helm repo add")
		expect(t, New(Options{}), web("@"+name, "1.0.0"), "!no Helm repository is named")
		configure(t, "HELM_REPOSITORY_CONFIG", fmt.Sprintf("repositories: [{name: %s, url: %q, username: me, password: %s}]", name, url+"/", password))

		expect(t, New(Options{Allow: func(host string) bool { return host == s.host() }}), web(url, "1.0.0"), "!"+store.host()+" is not allowed")
		if store.requests.Load() != 0 {
			t.Error("a refused host was asked")
		}
		for _, offline := range []bool{false, true} {
			f := New(Options{Offline: offline})
			expect(t, f, web("@"+name, "1.0.0"), "1.0.0")
			if got := f.Hosts(); !slices.Equal(got, both) {
				t.Errorf("got hosts %v, want %v", got, both)
			}
		}
		expect(t, New(Options{Allow: func(string) bool { return false }}), web(url, "1.0.0"), "!is not allowed")
		if store.requests.Swap(0) != 1 || store.logins.Load() != 0 {
			t.Error("the other host must be asked once, with no login")
		}
	}
	inURL := "http://me:" + password + "@" + s.host()
	expect(t, New(Options{}), web(inURL+"/linked", "1.0.0"), "1.0.0")
	expect(t, New(Options{}), web(inURL+"/gone?token="+password, "1.0.0"), "!answers 404")
	configure(t, "HELM_REPOSITORY_CONFIG", "repositories: "+password)
	expect(t, New(Options{}), web(s.URL, "1.0.0"), "!not a list of Helm repositories")
}

func TestCertificates(t *testing.T) {
	dir := isolate(t)
	s := httptest.NewUnstartedServer(http.FileServerFS(chartFiles(t, "", "1.0.0")))
	s.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.StartTLS()
	defer s.Close()
	key, err := x509.MarshalPKCS8PrivateKey(s.TLS.Certificates[0].PrivateKey)
	file := filepath.Join(dir, "both.pem")
	must(t, err, os.WriteFile(file, slices.Concat(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})), 0o600))
	for _, c := range []struct{ fields, want string }{
		{"", "!unknown authority"},
		{fmt.Sprintf("caFile: %q", file), "!index.yaml"},
		{fmt.Sprintf("caFile: %q, certFile: %[1]q, keyFile: %[1]q", file), "1.0.0"},
	} {
		configure(t, "HELM_REPOSITORY_CONFIG", fmt.Sprintf("repositories: [{name: own, url: %q, %s}]", s.URL, c.fields))
		expect(t, New(Options{}), web(s.URL, "1.0.0"), c.want)
	}
}
