package v1alpha1

func init() {
	kinds = append(kinds,
		&ChangeWindow{}, &ChangeWindowList{},
		&MetricCheck{}, &MetricCheckList{},
		&NotificationHook{}, &NotificationHookList{},
		&ScheduleClock{}, &ScheduleClockList{},
		&Subscription{}, &SubscriptionList{},
	)
}
