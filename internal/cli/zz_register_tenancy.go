package cli

func init() { register("Tenant clusters", newCluster, newApps) }
