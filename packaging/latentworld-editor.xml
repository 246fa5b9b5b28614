<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-latentworld-scene">
    <comment>LatentWorld scene</comment>
    <sub-class-of type="application/zip"/>
    <icon name="latentworld-editor"/>
    <glob pattern="*.lws" weight="60"/>
    <magic priority="70">
      <match type="string" offset="30" value="latentworld_scene.npy"/>
    </magic>
  </mime-type>
</mime-info>
