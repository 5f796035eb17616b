apiVersion: v2
name: search
description: The product index and its cache
version: 1.3.0
appVersion: "5.2.0"
