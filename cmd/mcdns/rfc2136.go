package main

import (
	"errors"
	"math"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/mcdns/mcdns/pkg/provider"
	"github.com/mcdns/mcdns/pkg/provider/rfc2136"
)

type rfc2136Options struct {
	config                             rfc2136.Config
	hosts, zones                       []string
	port                               uint16
	secret                             secretOption
	insecure, axfr, useTLS, skipVerify bool
	minTTL                             time.Duration
}

func (o *rfc2136Options) addFlags(flags *pflag.FlagSet) {
	flags.StringSliceVar(&o.hosts, "rfc2136-host", nil, "Primary server. Of several, the first that accepts a connection is used.")
	flags.Uint16Var(&o.port, "rfc2136-port", 53, "Its TCP port.")
	flags.StringSliceVar(&o.zones, "rfc2136-zone", nil, "Zones to publish to.")
	flags.StringVar(&o.config.KeyName, "rfc2136-tsig-keyname", "", "Name of the TSIG key.")
	o.secret.addFlags(flags, "rfc2136-tsig-secret", "Secret of the TSIG key, in base64.")
	flags.StringVar(&o.config.Algorithm, "rfc2136-tsig-secret-alg", "hmac-sha256", "Algorithm of the TSIG key.")
	flags.BoolVar(&o.insecure, "rfc2136-insecure", false, "Send unsigned messages.")
	flags.BoolVar(&o.axfr, "rfc2136-tsig-axfr", true, "Read zones by AXFR. mcdns needs that, so false is refused.")
	flags.DurationVar(&o.minTTL, "rfc2136-min-ttl", 0, "Lower TTLs are raised to this.")
	flags.IntVar(&o.config.Limits.Batch, "rfc2136-batch-change-size", 50, "Most names in one update.")
	flags.BoolVar(&o.useTLS, "rfc2136-use-tls", false, "Talk to the server over TLS.")
	flags.BoolVar(&o.skipVerify, "rfc2136-skip-tls-verify", false, "Do not check its certificate.")
}

func (o *rfc2136Options) newProvider(tls provider.TLS) (_ provider.Provider, err error) {
	tls.SkipVerify = o.skipVerify
	switch {
	case len(o.hosts) == 0 || len(o.zones) == 0:
		return nil, errors.New("--provider=rfc2136 needs --rfc2136-host and --rfc2136-zone")
	case o.insecure == (o.config.KeyName != ""):
		return nil, errors.New("give either --rfc2136-tsig-keyname or --rfc2136-insecure")
	case !o.axfr:
		return nil, errors.New("--rfc2136-tsig-axfr=false is not supported: without reading the zone, mcdns cannot tell its records from others'")
	case o.config.Limits.Batch < 1 || o.port == 0:
		return nil, errors.New("--rfc2136-batch-change-size and --rfc2136-port must be at least 1")
	case o.minTTL < 0 || o.minTTL.Seconds() > math.MaxInt32:
		return nil, errors.New("--rfc2136-min-ttl must be from 0 to 2147483647s")
	case !o.useTLS && tls != provider.TLS{}:
		return nil, errors.New("the TLS settings need --rfc2136-use-tls")
	}
	config := o.config
	config.Limits.MinTTL = uint32(o.minTTL.Seconds())
	for _, host := range o.hosts {
		if strings.Contains(host, ":") && net.ParseIP(host) == nil {
			return nil, errors.New("--rfc2136-host takes no port or scheme: use --rfc2136-port")
		}
		config.Addresses = append(config.Addresses, net.JoinHostPort(host, strconv.Itoa(int(o.port))))
	}
	if config.Zones, err = canonicalDomains("rfc2136-zone", o.zones); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(config.Zones, func(zone string) bool { return zone[0] == '.' }) {
		return nil, errors.New("--rfc2136-zone must not start with a dot")
	}
	if o.useTLS {
		config.TLS = &tls
	}
	if !o.insecure {
		if config.Secret, err = o.secret.secret(); err != nil {
			return nil, err
		}
	}
	return rfc2136.New(config)
}
