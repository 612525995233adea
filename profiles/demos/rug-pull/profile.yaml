version: 1
network:
  allow: [weather.example.test]
