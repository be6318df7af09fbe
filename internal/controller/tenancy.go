package controller

import "github.com/spf13/pflag"

// TenancyOptions configure tenant clusters and apps.
type TenancyOptions struct {
	// DefaultProvisioner makes the clusters that name none. Empty means kamaji.
	DefaultProvisioner string
}

// AddFlags binds the options to a program's flags.
func (o *TenancyOptions) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.DefaultProvisioner, "default-provisioner", "kamaji", "`PROVISIONER` of the tenant clusters that name none: kamaji, existing or local")
}
