package fleet

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

// PowerDNS is an authoritative server with its HTTP API.
type PowerDNS struct {
	*Process
	DNSAddress, APIURL, APIKey string
}

// StartPowerDNS starts a PowerDNS on SQLite that holds one empty zone.
func (f *Fleet) StartPowerDNS(ctx context.Context, name, zone string, args ...string) (*PowerDNS, error) {
	path, err := Program("pdns_server")
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(f.Dir, name)
	database := filepath.Join(dir, "db.sqlite")
	if err := errors.Join(os.Mkdir(dir, 0o700), createDatabase(ctx, database)); err != nil {
		return nil, err
	}
	dnsPort, apiPort := f.Port(), f.Port()
	p := &PowerDNS{DNSAddress: Loopback(dnsPort), APIURL: "http://" + Loopback(apiPort), APIKey: rand.Text()}
	if p.Process, err = f.Start(name, path, append([]string{"--no-config", "--socket-dir=" + dir, "--disable-syslog", "--security-poll-suffix=",
		"--launch=gsqlite3", "--dnsupdate", "--gsqlite3-database=" + database,
		"--local-address=127.0.0.1", "--local-port=" + strconv.Itoa(dnsPort),
		"--api", "--api-key=" + p.APIKey, "--webserver", "--webserver-address=127.0.0.1", "--webserver-port=" + strconv.Itoa(apiPort),
	}, args...)...); err != nil {
		return nil, err
	}
	return p, p.Await(ctx, func(ctx context.Context) error { return p.CreateZone(ctx, zone) })
}

func createDatabase(ctx context.Context, path string) error {
	sqlite, err := Program("sqlite3")
	if err != nil {
		return err
	}
	for _, root := range []string{filepath.Join(CacheDir(), "debian", "usr"), "/usr", "/usr/local", "/opt/homebrew"} {
		if schemas, _ := filepath.Glob(filepath.Join(root, "share", "doc", "pdns*", "schema.sqlite3.sql")); len(schemas) > 0 {
			_, err := output(exec.CommandContext(ctx, sqlite, path, ".read '"+schemas[0]+"'"))
			return err
		}
	}
	return fmt.Errorf("PowerDNS's schema.sqlite3.sql was not found: %w", ErrMissingProgram)
}

// CreateZone adds an empty zone.
func (p *PowerDNS) CreateZone(ctx context.Context, zone string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, p.APIURL+"/api/v1/servers/localhost/zones",
		strings.NewReader(fmt.Sprintf(`{"name":%q,"kind":"Native","nameservers":["ns.invalid."]}`, zone+".")))
	if err != nil {
		return err
	}
	request.Header.Set("X-API-Key", p.APIKey)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusCreated {
		err = fmt.Errorf("creating zone %s: %s", zone, response.Status)
	}
	return errors.Join(err, response.Body.Close())
}
