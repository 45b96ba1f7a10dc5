package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/mcdns/mcdns/pkg/provider"
	"github.com/mcdns/mcdns/pkg/provider/aws"
	"github.com/mcdns/mcdns/pkg/provider/azure"
	"github.com/mcdns/mcdns/pkg/provider/cloudflare"
	"github.com/mcdns/mcdns/pkg/provider/google"
)

// The paces leave a quarter or more of each rate limit to urgent changes.
const (
	cloudflarePace   = 3 * time.Second
	azurePace        = 800 * time.Millisecond
	azurePrivatePace = 2700 * time.Millisecond
)

type cloudOptions struct {
	google          google.Config
	aws             aws.Config
	cloudflare      cloudflare.Config
	cloudflareToken secretOption
	azure           azure.Config
}

func (o *cloudOptions) addFlags(flags *pflag.FlagSet) {
	const batch, pace = "Most names in one change.", "Time between changes that add names. Other changes do not wait."
	flags.StringVar(&o.google.Project, "google-project", "", "Project of the zones. That of the credentials if absent.")
	flags.StringVar(&o.google.Visibility, "google-zone-visibility", "", "public or private. Both if absent.")
	flags.StringVar(&o.google.CredentialsFile, "google-credentials-file", "", "Credentials in JSON, in the place of the default ones.")
	flags.StringVar(&o.google.Endpoint, "google-endpoint", google.DefaultEndpoint, "URL of the API.")
	flags.IntVar(&o.google.Batch, "google-batch-change-size", 300, batch)
	flags.DurationVar(&o.google.Pace, "google-batch-change-interval", time.Second, pace)

	flags.StringVar(&o.aws.ZoneType, "aws-zone-type", "", "public or private. Both if absent.")
	flags.StringSliceVar(&o.aws.ZoneTags, "aws-zone-tags", nil, "Use only zones with all of these tags, each KEY or KEY=VALUE.")
	flags.StringVar(&o.aws.Profile, "aws-profile", "", "Profile in the shared files.")
	flags.StringVar(&o.aws.CredentialsFile, "aws-credentials-file", "", "Shared credentials file, in the place of the default credentials.")
	flags.StringVar(&o.aws.Role, "aws-assume-role", "", "ARN of a role to assume.")
	flags.StringVar(&o.aws.ExternalID, "aws-assume-role-external-id", "", "External id for that role.")
	flags.StringVar(&o.aws.Endpoint, "aws-endpoint-url", "", "URL of the APIs, if not Amazon's.")
	flags.BoolVar(&o.aws.EvaluateTargetHealth, "aws-evaluate-target-health", true, "Default of aws/evaluate-target-health, for aliases.")
	flags.IntVar(&o.aws.Batch, "aws-batch-change-size", 100, batch)
	flags.DurationVar(&o.aws.Pace, "aws-batch-change-interval", time.Second, pace)

	o.cloudflareToken.addFlags(flags, "cloudflare-api-token", "API token. CF_API_TOKEN, or CF_API_KEY with CF_API_EMAIL, work too.")
	flags.BoolVar(&o.cloudflare.Proxied, "cloudflare-proxied", false, "Proxy addresses and CNAMEs, unless an endpoint says otherwise.")
	flags.StringVar(&o.cloudflare.Endpoint, "cloudflare-endpoint", cloudflare.DefaultEndpoint, "URL of the API.")

	flags.StringVar(&o.azure.File, "azure-config-file", azure.DefaultFile, "external-dns's azure.json. Without it, Azure's default credentials are used.")
	flags.StringVar(&o.azure.Subscription, "azure-subscription-id", "", "Subscription of the zones.")
	flags.StringVar(&o.azure.ResourceGroup, "azure-resource-group", "", "Resource group of the zones.")
	flags.StringVar(&o.azure.Identity, "azure-user-assigned-identity-client-id", "", "Client id of a managed identity.")
}

func checkCloudFlags(kind, visibilityFlag string, visibility *string, batch int, pace time.Duration) error {
	if *visibility = strings.ToLower(*visibility); !slices.Contains([]string{"", "public", "private"}, *visibility) {
		return fmt.Errorf("--%s %q is not known: use public or private", visibilityFlag, *visibility)
	}
	if batch < 1 || pace < 0 {
		return fmt.Errorf("--%s-batch-change-size must be at least 1, and --%[1]s-batch-change-interval not negative", kind)
	}
	return nil
}

func (o cloudOptions) newGoogle(tls provider.TLS) (provider.Provider, error) {
	if err := checkCloudFlags("google", "google-zone-visibility", &o.google.Visibility, o.google.Batch, o.google.Pace); err != nil {
		return nil, err
	}
	o.google.TLS = tls
	return google.New(o.google)
}

func (o cloudOptions) newAWS(tls provider.TLS) (provider.Provider, error) {
	if err := checkCloudFlags("aws", "aws-zone-type", &o.aws.ZoneType, o.aws.Batch, o.aws.Pace); err != nil {
		return nil, err
	}
	if o.aws.ExternalID != "" && o.aws.Role == "" {
		return nil, errors.New("--aws-assume-role-external-id needs --aws-assume-role")
	}
	o.aws.TLS, o.aws.RequestsPerSecond = tls, 5
	return aws.New(o.aws)
}

func (o cloudOptions) newCloudflare(tls provider.TLS) (_ provider.Provider, err error) {
	token := o.cloudflareToken
	if _, unset := token.read(); unset != nil && token.file == "" && token.variable == token.defaultVariable() {
		path, inFile := strings.CutPrefix(os.Getenv("CF_API_TOKEN"), "file:")
		switch email := strings.TrimSpace(os.Getenv("CF_API_EMAIL")); {
		case inFile:
			token.file = path
		case path == "" && email != "":
			token.variable, o.cloudflare.Email = "CF_API_KEY", email
		default:
			token.variable = "CF_API_TOKEN"
		}
	}
	if o.cloudflare.Secret, err = token.secret(); err != nil {
		return nil, err
	}
	o.cloudflare.TLS, o.cloudflare.Pace = tls, cloudflarePace
	return cloudflare.New(o.cloudflare)
}

func (o cloudOptions) newAzure(tls provider.TLS, private bool) (provider.Provider, error) {
	if o.azure.TLS, o.azure.Private, o.azure.Pace = tls, private, azurePace; private {
		o.azure.Pace = azurePrivatePace
	}
	return azure.New(o.azure)
}
