// Package pdns publishes to PowerDNS through its HTTP API.
package pdns

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/mcdns/mcdns/pkg/provider"
	"github.com/mcdns/mcdns/pkg/rrdata"
)

const batchSize = 1000

// Config says how to reach a PowerDNS server.
type Config struct {
	Server, ServerID string
	APIKey           provider.Secret
	// RequireTLS refuses a Server that is not https.
	RequireTLS bool
	TLS        provider.TLS
}

type powerDNS struct {
	base   string
	key    provider.Secret
	client *http.Client
}

type zoneBody struct {
	ID     string  `json:"id,omitempty"`
	Name   string  `json:"name,omitempty"`
	Kind   string  `json:"kind,omitempty"`
	RRSets []rrset `json:"rrsets"`
}

type rrset struct {
	Name       string   `json:"name"`
	Type       string   `json:"type"`
	TTL        uint32   `json:"ttl"`
	ChangeType string   `json:"changetype,omitempty"`
	Records    []record `json:"records,omitempty"`
}

type record struct {
	Content  string `json:"content"`
	Disabled bool   `json:"disabled"`
}

// New returns the adapter. It makes no request.
func New(config Config) (provider.Provider, error) {
	server, err := url.Parse(config.Server)
	switch {
	case err != nil || (server.Scheme != "http" && server.Scheme != "https") || server.Host == "" || server.RawQuery != "":
		return nil, errors.New("--pdns-server must be a URL such as https://pdns.example:8081")
	case server.Scheme != "https" && (config.RequireTLS || config.TLS != provider.TLS{}):
		return nil, errors.New("--pdns-server must be https where TLS settings are given")
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DialTLSContext: config.TLS.Dial, MaxIdleConnsPerHost: parallelReads}
	// Through a proxy, this is used and DialTLSContext is not.
	if transport.TLSClientConfig, err = config.TLS.Config(); err != nil {
		return nil, err
	}
	return &powerDNS{
		base: strings.TrimSuffix(strings.TrimRight(config.Server, "/"), "/api/v1") + "/api/v1/servers/" + url.PathEscape(config.ServerID) + "/zones",
		key:  config.APIKey,
		// A redirect would take the key elsewhere.
		client: &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
	}, nil
}

func (*powerDNS) Limits() provider.Limits { return provider.Limits{Batch: batchSize} }

func (p *powerDNS) Zones(ctx context.Context) ([]provider.Zone, error) {
	var listed []zoneBody
	if err := call(ctx, p, http.MethodGet, "?dnssec=false", nil, &listed); err != nil {
		return nil, err
	}
	var zones []provider.Zone
	for _, zone := range listed {
		// The next transfer would undo a write to these.
		if zone.Kind != "Slave" && zone.Kind != "Consumer" {
			zones = append(zones, provider.Zone{Name: rrdata.Name(zone.Name), ID: zone.ID})
		}
	}
	return zones, nil
}

func (p *powerDNS) Records(ctx context.Context, zone provider.Zone) ([]provider.RecordSet, error) {
	sets, err := p.read(ctx, zone, "")
	if err == nil && !slices.ContainsFunc(sets, func(s provider.RecordSet) bool { return s.Type == "SOA" }) {
		return nil, errors.New("its reply has no SOA record, so it is not the whole zone")
	}
	return sets, err
}

// read returns the sets of one name, or of all if that is empty.
func (p *powerDNS) read(ctx context.Context, zone provider.Zone, name string) ([]provider.RecordSet, error) {
	path := "/" + url.PathEscape(zone.ID)
	if name != "" {
		path += "?rrset_name=" + url.QueryEscape(name+".")
	}
	var body zoneBody
	if err := call(ctx, p, http.MethodGet, path, nil, &body); err != nil {
		return nil, err
	}
	if body.RRSets == nil {
		return nil, errors.New("its reply is no zone")
	}
	var records []provider.RecordSet
	for _, set := range body.RRSets {
		for _, r := range set.Records {
			if owner := rrdata.Name(set.Name); name == "" || owner == name {
				records = append(records, provider.RecordSet{Name: owner, Type: set.Type, TTL: set.TTL, Values: []string{valueOf(set.Type, r)}})
			}
		}
	}
	return provider.Group(records), nil
}

// disabledPrefix makes a disabled record differ from one that is served.
const disabledPrefix = "\x00disabled "

func valueOf(recordType string, r record) string {
	value := r.Content
	if rr, err := rrdata.Parse(".", recordType, r.Content); err == nil {
		value = rrdata.Value(rr)
	}
	if r.Disabled {
		return disabledPrefix + value
	}
	return value
}

func (p *powerDNS) Apply(ctx context.Context, zone provider.Zone, changes []provider.Change) error {
	// Entries apply in order, and one set may be named only once.
	var deletions, replacements []rrset
	for _, change := range changes {
		for _, set := range change.Delete {
			if !slices.ContainsFunc(change.Add, func(s provider.RecordSet) bool { return s.Name == set.Name && s.Type == set.Type }) {
				deletions = append(deletions, rrset{Name: set.Name + ".", Type: set.Type, ChangeType: "DELETE"})
			}
		}
		for _, set := range change.Add {
			replacement := rrset{Name: set.Name + ".", Type: set.Type, TTL: set.TTL, ChangeType: "REPLACE"}
			for _, value := range set.Values {
				rr, err := rrdata.ToRR(set.Name, set.Type, set.TTL, value)
				if err != nil {
					return fmt.Errorf("%w: %w", provider.ErrRefused, err)
				}
				replacement.Records = append(replacement.Records, record{Content: rrdata.Text(rr)})
			}
			replacements = append(replacements, replacement)
		}
	}
	if err := p.verify(ctx, zone, changes); err != nil {
		return err
	}
	return call[struct{}](ctx, p, http.MethodPatch, "/"+url.PathEscape(zone.ID), &zoneBody{RRSets: append(deletions, replacements...)}, nil)
}
