"""Results as web pages. The report and the playground draw with the modules in assets/."""
