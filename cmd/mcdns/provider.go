package main

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/mcdns/mcdns/pkg/dnsname"
	"github.com/mcdns/mcdns/pkg/provider"
	"github.com/mcdns/mcdns/pkg/provider/pdns"
	"github.com/mcdns/mcdns/pkg/provider/webhook"
	"github.com/mcdns/mcdns/pkg/writer"
)

// providerKinds each have the flags that start with their first word.
func providerKinds() []string {
	return []string{"aws", "azure", "azure-private-dns", "cloudflare", "google", "pdns", "rfc2136", "webhook"}
}

// providerOptions are the settings of one provider. Their names are external-dns's.
type providerOptions struct {
	kind             string
	include, exclude []string
	policy           string
	target           writer.Target
	tls              provider.TLS

	pdns    pdns.Config
	pdnsKey secretOption
	rfc2136 rfc2136Options
	clouds  cloudOptions
	webhook webhook.Config
}

func (o *providerOptions) flagSet() *pflag.FlagSet {
	flags := pflag.NewFlagSet("provider", pflag.ContinueOnError)
	flags.SortFlags = false
	flags.StringVar(&o.kind, "provider", "", "DNS provider to publish to: "+strings.Join(providerKinds(), ", ")+". None if absent.")
	flags.StringSliceVar(&o.include, "domain-filter", nil, "Publish only names at or under these domains; with a leading dot, only under.")
	flags.StringSliceVar(&o.exclude, "exclude-domains", nil, "Leave names at or under these domains alone.")
	flags.StringSliceVar(&o.target.Filter.ZoneIDs, "zone-id-filter", nil, "Publish only to the zones with these ids.")
	flags.StringVar(&o.target.OwnerID, "txt-owner-id", "", "Marks the records of this installation. Required with a provider.")
	flags.DurationVar(&o.target.Interval, "interval", 5*time.Minute, "Time between scans that repair drift. Changes do not wait for it.")
	flags.DurationVar(&o.target.Timeout, "provider-timeout", 30*time.Second, "Deadline of a request to the provider; four times that for reading a zone.")
	flags.StringVar(&o.policy, "policy", "sync", "sync, or upsert-only, which never removes a name.")
	flags.BoolVar(&o.target.DryRun, "dry-run", false, "Log the changes to DNS, and make none.")
	flags.StringVar(&o.target.Registry.Prefix, "txt-prefix", "", "As given to the external-dns whose records are adopted or handed back.")
	flags.StringVar(&o.target.Registry.Suffix, "txt-suffix", "", "As given to that external-dns.")
	flags.StringVar(&o.target.Registry.WildcardReplacement, "txt-wildcard-replacement", "", "As given to that external-dns.")
	flags.BoolVar(&o.target.HandBack, "hand-back", false, "Swap our ownership markers for external-dns's, and write nothing else.")
	flags.StringVar(&o.tls.CAFile, "tls-ca", "", "Certificate authority of the provider's server.")
	flags.StringVar(&o.tls.CertFile, "tls-client-cert", "", "Client certificate for the provider's server.")
	flags.StringVar(&o.tls.KeyFile, "tls-client-cert-key", "", "Key of that certificate.")

	flags.StringVar(&o.pdns.Server, "pdns-server", "http://localhost:8081", "URL of PowerDNS's API.")
	flags.StringVar(&o.pdns.ServerID, "pdns-server-id", "localhost", "Id of the server in that API.")
	o.pdnsKey.addFlags(flags, "pdns-api-key", "Key of that API.")
	flags.BoolVar(&o.pdns.RequireTLS, "pdns-tls-enabled", false, "Refuse a --pdns-server that is not https.")
	o.rfc2136.addFlags(flags)
	o.clouds.addFlags(flags)
	flags.StringVar(&o.webhook.URL, "webhook-provider-url", "http://localhost:8888", "URL of an external-dns webhook provider.")
	flags.StringSliceVar(&o.webhook.Settings, "webhook-provider-settings", nil, "providerSpecific names that the webhook honours, and setIdentifier if it has that.")
	return flags
}

// Both kinds of marker separate their fields by what this leaves out.
var (
	ownerID = regexp.MustCompile(`^[A-Za-z0-9._:/@+-]{1,128}$`)
	affix   = regexp.MustCompile(`^([A-Za-z0-9._-]|%\{record_type\})*$`)
)

// toTarget checks the settings. given lists the flags that were set for this provider alone.
func (o *providerOptions) toTarget(name string, given []string) (target writer.Target, err error) {
	o.kind, o.policy = strings.ToLower(o.kind), strings.ToLower(o.policy)
	target = o.target
	target.Name, target.UpsertOnly = cmp.Or(name, o.kind), o.policy == "upsert-only"
	registry := target.Registry
	switch {
	case !slices.Contains(providerKinds(), o.kind):
		return target, fmt.Errorf("--provider %q is not known: use one of %s", o.kind, strings.Join(providerKinds(), ", "))
	case !ownerID.MatchString(target.OwnerID):
		return target, errors.New("--txt-owner-id is required with a provider: give up to 128 letters, digits and ._:/@+-")
	case o.policy != "sync" && !target.UpsertOnly:
		return target, fmt.Errorf("--policy %q is not known: use sync or upsert-only", o.policy)
	case target.Interval < time.Second || target.Timeout < time.Second:
		return target, errors.New("--interval and --provider-timeout must be at least 1s")
	case registry.Prefix != "" && registry.Suffix != "":
		return target, errors.New("--txt-prefix and --txt-suffix exclude each other")
	case !affix.MatchString(registry.Prefix + registry.Suffix + registry.WildcardReplacement):
		return target, errors.New("--txt-prefix, --txt-suffix and --txt-wildcard-replacement must be parts of a DNS name")
	}
	for _, flag := range given {
		if kind, _, _ := strings.Cut(flag, "-"); slices.Contains(providerKinds(), kind) && !strings.HasPrefix(o.kind, kind) {
			return target, fmt.Errorf("--%s needs --provider=%s", flag, kind)
		}
	}
	if target.Filter.Include, err = canonicalDomains("domain-filter", o.include); err != nil {
		return target, err
	}
	if target.Filter.Exclude, err = canonicalDomains("exclude-domains", o.exclude); err != nil {
		return target, err
	}
	target.Provider, err = o.newProvider(target.Filter)
	return target, err
}

func (o *providerOptions) newProvider(filter writer.Filter) (_ provider.Provider, err error) {
	switch o.kind {
	case "pdns":
		o.pdns.TLS = o.tls
		if o.pdns.APIKey, err = o.pdnsKey.secret(); err != nil {
			return nil, err
		}
		return pdns.New(o.pdns)
	case "rfc2136":
		return o.rfc2136.newProvider(o.tls)
	case "webhook":
		o.webhook.TLS, o.webhook.Domains = o.tls, filter.Include
		return webhook.New(o.webhook)
	case "google":
		return o.clouds.newGoogle(o.tls)
	case "aws":
		return o.clouds.newAWS(o.tls)
	case "cloudflare":
		return o.clouds.newCloudflare(o.tls)
	default:
		return o.clouds.newAzure(o.tls, o.kind == "azure-private-dns")
	}
}

// canonicalDomains keeps a leading dot.
func canonicalDomains(flag string, typed []string) (domains []string, _ error) {
	for _, domain := range typed {
		rest, dotted := strings.CutPrefix(strings.TrimSpace(domain), ".")
		canonical, err := dnsname.Canonical(rest, dnsname.Underscore)
		if err != nil {
			return nil, fmt.Errorf("--%s %q %w", flag, domain, err)
		}
		if dotted {
			canonical = "." + canonical
		}
		domains = append(domains, canonical)
	}
	return domains, nil
}
