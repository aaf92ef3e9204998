from lowsky.bus.feeds import FeedRegistry, new_uid
from lowsky.core.settings import Settings
from lowsky.v1.bus_pb2 import FeedRecord
from lowsky.v1.feeds_pb2 import Feed


def add_feed(bus, name, site=""):
    record = FeedRecord(uid=new_uid(), feed=Feed(id=name, model="sky"), settings_json=Settings().to_json())
    record.site = site
    FeedRegistry(bus).add(record, 1000)
    return record.uid
