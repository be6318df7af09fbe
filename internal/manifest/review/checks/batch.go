package checks

import "github.com/sluice-cd/sluice/internal/manifest/review/world"

func batchChecks() []Check {
	return []Check{
		{ID: "restart-policy", Severity: P1, Run: refused,
			Why: "The API server refuses a Job whose pods restart always, which is the default, and any other workload whose pods do not.",
			Fix: "Set restartPolicy to Never or OnFailure in a Job, and remove it elsewhere."},
		{ID: "job-deadline", Severity: P3, Run: each(jobDeadline, "Job", "CronJob"),
			Why: "A Job that hangs runs for ever, and can hold back the runs after it.",
			Fix: "Set activeDeadlineSeconds."},
		{ID: "cron-schedule", Severity: P1, Run: refused,
			Why: "The API server refuses a schedule that is not five cron fields, or that holds a time zone.",
			Fix: "Write minute, hour, day, month and weekday, and put the zone in timeZone."},
		{ID: "cron-concurrency", Severity: P3, Run: each(cronConcurrency, "CronJob"),
			Why: "By default a slow run overlaps with the next, and runs can pile up.",
			Fix: "Set concurrencyPolicy: Forbid or Replace, or Allow if that is meant."},
	}
}

func jobDeadline(p *Pass, o *world.Object) {
	job := o.Get("spec")
	if o.Type == "CronJob" {
		job = job.Get("jobTemplate", "spec")
	}
	if deadline := job.Get("activeDeadlineSeconds"); !deadline.Or(o.Template().Get("spec", "activeDeadlineSeconds")).Exists() {
		p.Report(deadline, "a run has no time limit")
	}
}

func cronConcurrency(p *Pass, o *world.Object) {
	if policy := o.Get("spec", "concurrencyPolicy"); !policy.Exists() {
		p.Report(policy, "runs may overlap")
	}
}
