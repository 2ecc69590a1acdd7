package follow

// ShowBars shows the progress of other work than jobs, such as pulling images. Off a terminal it does nothing.
func (d *Display) ShowBars(bars []string) { d.setBars(bars) }
