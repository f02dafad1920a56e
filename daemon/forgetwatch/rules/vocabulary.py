"""Word lists for fingerprints.

The filler lists and SCRIPT_PAIRS decide what is hashed, so they are part of the stored format. The
other lists only weigh terms when a fingerprint is taken, and can change freely.
"""

# Dropped: grammar, and the phrases that assistants wrap around any memory.
FILLER_WORDS = """
a about after again all also am an and any are as at be because been before being both but by
can could currently did do does doing dont doesnt each for from had has have having he her hers
herself him himself his how i if im in into is it its ive just me mine my myself now of on onto
or our ours really s she shes should so some still such t than that the their theirs them then
there these they this those to too until up us very was we were what when where which while who
whom whose will with would you your asked fyi important indicated kindly likes memory mentioned
mentions note noted please prefer preferred prefers recall remember said says shared stated
states told user users wants
"""

# The same for Chinese.
FILLER_PHRASES = """
使用者 用戶 表示 提到 提及 記住 記得 記下 備註 注意 偏好 喜歡 希望 目前 現在 已經 因為 所以
但是 而且 並且 以及 然後 還有 另外 自己 非常 幫我 告訴
"""

FILLER_CHARACTERS = "的了是在和與及跟也都就而且並我你妳您他她它們這那個很請說嗎呢吧啊把被於之其"

# Kept, but weak evidence, since ordinary memories are full of them.
COMMON_WORDS = """
able account add address afternoon ago always answer app around ask assistant available avoid
away back bad based best better between big book brief bring buy call called change chat check
child city clear client code coffee come company concise conversation customer dark daily data
date day default detail different dinner discuss down drink during early eat email end english
enjoy evening ever every example explain family favorite favourite feel few file find first
follow food format friend full future get give go goes going good got great group help here high
home hour house idea include information instead interested job keep kind know language last
late later learn least leave less let life light like little live long look lot love low lunch
made main make manager many meet meeting message might mind minute mode month more morning most
move much must name named need never new next night no not number off office often old once one
only open other out over own part people per person phone place plan point preference project
put question rather read reason recent recently reference remind reply request response right
run same save say schedule see send session set short should simple since small something
sometimes start stay style sure system take talk task team tell thing think through time today
together tomorrow took try two type under update use used using usually want way week weekend
well without word work write year yes yesterday
"""

# The same for Chinese.
COMMON_PHRASES = """
今天 明天 昨天 今年 明年 去年 每天 每週 每月 早上 上午 中午 下午 晚上 週末 時候 時間 最近 之後
以後 以前 之前 通常 平常 常常 總是 習慣 需要 想要 可以 不要 不能 沒有 應該 可能 打算 計畫 準備
開始 使用 工作 公司 專案 團隊 會議 開會 同事 客戶 朋友 家人 問題 回答 回覆 對話 內容 資料 資訊
訊息 重要 事情 東西 方式 中文 英文 繁體 簡短 簡潔 模式 知道 覺得 認為 一下 一些 一起 一直 一定
如果 或者 比較 特別 提醒 電話 號碼 地址 名字 小時 分鐘 一 不 有 要 會 到 去 來 上 下 中 為
以 用 對 從 給 讓 但 再 又 還 每 後 前 時 人 年 月 日 天 得 過 著
"""

# Values that neither a digit nor a capital gives away.
VALUE_WORDS = """
three four five six seven eight nine ten eleven twelve twenty thirty forty fifty
hundred thousand monday tuesday wednesday thursday friday saturday sunday mondays
tuesdays wednesdays thursdays fridays saturdays sundays january february march april
june july august september october november december 零 二 兩 三 四 五 六 七 八 九 十 百 千 萬
"""

# What a Chinese name or nickname starts with. Surnames that are mostly ordinary words are left out.
SURNAMES = (
    "陳林黃張李王吳劉蔡楊許鄭謝郭洪邱曾廖賴徐周葉蘇莊呂江何蕭羅潘朱鍾彭游詹胡施沈"
    "余盧梁趙顏柯翁魏孫戴范宋鄧杜傅侯曹薛丁卓馬阮董唐藍蔣姚韓馮袁阿小"
)

# Frequent Traditional characters, each followed by the Simplified one that it is read as.
SCRIPT_PAIRS = """
這这 個个 們们 來来 時时 為为 說说 國国 會会 對对 過过 後后 學学 發发 髮发 現现 經经 開开 動动 還还
進进 樣样 從从 當当 沒没 於于 與与 並并 實实 點点 長长 關关 機机 電电 業业 無无 問问 間间 兩两 體体
頭头 見见 將将 應应 種种 產产 話话 兒儿 東东 給给 門门 員员 氣气 數数 報报 結结 務务 總总 計计 資资
場场 認认 條条 處处 區区 隊队 戰战 變变 聯联 許许 統统 難难 論论 設设 記记 華华 則则 據据 導导 領领
術术 決决 傳传 師师 觀观 讓让 識识 帶带 運运 飛飞 風风 幹干 乾干 邊边 類类 強强 車车 轉转 專专 號号
權权 證证 價价 圖图 團团 辦办 規规 議议 線线 視视 濟济 書书 質质 較较 選选 單单 調调 續续 約约 級级
節节 標标 際际 連连 網网 題题 親亲 極极 愛爱 歡欢 覺觉 聽听 請请 寫写 讀读 語语 買买 賣卖 錢钱 銀银
帳账 賬账 戶户 費费 貸贷 債债 稅税 險险 萬万 億亿 幣币 額额 餘余 碼码 醫医 藥药 療疗 診诊 斷断 檢检
驗验 壓压 腦脑 臟脏 腎肾 腸肠 膽胆 膚肤 癒愈 鬱郁 憂忧 慮虑 癲癫 癇痫 傷伤 復复 複复 劑剂 護护 婦妇
懷怀 媽妈 爺爷 孫孙 離离 歲岁 週周 鐘钟 鍾钟 臺台 灣湾 縣县 鄉乡 鎮镇 樓楼 廳厅 館馆 園园 廠厂 廣广
橋桥 鐵铁 飯饭 飲饮 麵面 雞鸡 魚鱼 蝦虾 貓猫 鳥鸟 馬马 龍龙 豬猪 葉叶 蘭兰 蘋苹 紅红 綠绿 藍蓝 黃黄
陳陈 張张 吳吴 劉刘 楊杨 鄭郑 謝谢 賴赖 蘇苏 莊庄 呂吕 蕭萧 羅罗 盧卢 趙赵 顏颜 鄧邓 蔣蒋 韓韩 馮冯
偉伟 傑杰 麗丽 靜静 貴贵 寶宝 榮荣 慶庆 雲云 陽阳 義义 興兴 樂乐 遠远 達达 維维 職职 辭辞 績绩 訓训
練练 課课 試试 畢毕 習习 慣惯 劃划 畫画 預预 訂订 購购 貨货 庫库 營营 銷销 審审 簽签 訴诉 訟讼 協协
責责 負负 賠赔 償偿 罰罚 獎奖 損损 檔档 軟软 備备 註注 錄录 訊讯 郵邮 鑰钥 鎖锁 隱隐 顯显 換换 刪删
儲储 測测 錯错 誤误 確确 準准 簡简 雜杂 輕轻 舊旧 雙双 幾几 麼么 嗎吗 裡里 裏里 內内 別别 該该 誰谁
雖虽 卻却 僅仅 須须 盡尽 臨临 歷历 曆历 屬属 狀状 態态 況况 響响 聲声 環环 滿满 減减 積积 構构 織织
組组 細细 終终 紀纪 紙纸 絡络 繼继 繳缴 緊紧 編编 談谈 講讲 討讨 評评 詢询 諮咨 詳详 參参 擔担 擇择
擬拟 掛挂 擊击 舉举 啟启 閉闭 陸陆 階阶 隨随 陣阵 適适 遲迟 遺遗 遊游 違违 遷迁 農农 辯辩 輛辆 輸输
載载 駕驾 騎骑 賽赛 熱热 溫温 濕湿 燈灯 煙烟 菸烟 爭争 獨独 異异 禮礼 稱称 穩稳 筆笔 補补 裝装 製制
衛卫 衝冲 側侧 優优 傢家 創创 劇剧 勞劳 勢势 嚴严 圍围 壞坏 夢梦 寧宁 層层 島岛 幫帮 徵征 戲戏 敗败
橫横 歐欧 歸归 殺杀 漢汉 潔洁 監监 盤盘 眾众 罷罢 腳脚 臉脸 藝艺 蓋盖 蟲虫 觸触 貼贴 贈赠 針针 鋼钢
鍵键 鏡镜 閱阅 頁页 項项 順顺 頓顿 頻频 願愿 顧顾 養养 齒齿 齡龄 顆颗 隻只 塊块 櫃柜 碩硕 匯汇 託托
著着
"""
