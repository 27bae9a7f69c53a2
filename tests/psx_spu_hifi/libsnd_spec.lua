local support = require("support.init")

describe("libsnd on psx_spu_hifi", function()
  it("gives the same events as on the exact chip", function()
    local ended = support.keyon("check", "--use", "psx_spu=psx_spu_hifi", "plugins/libsnd/vectors")
    assert.equal(0, ended.status)
    assert.truthy((ended.stdout .. ended.stderr):find("[1-9]%d* passed, 0 failed"))
  end)
end)
