from afterwit.settings.section import Section


class ServerSettings(Section):
    """Settings of the web server and its accounts."""
