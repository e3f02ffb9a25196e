name: tiny
source: xx
target: en
