driverImage: example.com/driver
