layer(window USES placement run)
