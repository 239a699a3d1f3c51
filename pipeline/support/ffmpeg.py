"""What FFmpeg may open."""

CONTAINERS = "wav,w64,flac,mp3,ogg,matroska,webm,mov,mp4,m4a,aac,aiff,au,nistsphere,amr,asf,caf,avi,mpeg,mpegts,flv"
"""For its `format_whitelist`. It also knows playlists, which would lead it to other files and addresses."""
