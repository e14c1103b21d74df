# Model-written for this project, to cover the words that are common in MAWPS and ASDiv-A.
# Verbs by their effect on the quantity that the subject has. An irregular past tense follows a slash.
verbs:
  state: >-
    have/had own hold/held contain cost/cost weigh need require want include fit/fit seat carry charge
  gain: >-
    buy/bought find/found get/got receive collect pick earn win/won catch/caught gather borrow gain harvest
  loss: >-
    give/gave sell/sold lose/lost eat/ate spend/spent use drink/drank delete donate pay/paid throw/threw
    lend/lent break/broke remove
  event: >-
    make/made bake grow/grew take/took put/put place score read/read plant upload walk work add see/saw
    finish run/ran prepare wash order invite bring/brought serve play drive/drove recycle mow miss fill save
    stroll count color fly/flew grade hike answer cook ride/rode draw/drew jog/jogged produce travel jump paint
    build/built install learn send/sent climb rent hire attend watch write/wrote solve complete pack do/did
    blow/blew cut/cut swim/swam visit stack load deliver raise leave/left come/came go/went join arrive land
    sit/sat swallow spill melt hide/hid keep/kept

women: >-
  alice amara anna beth carla chloe daisy dana elena emma fatima gina hannah ines irene jade julia karen keiko
  laura leila lucy maria maya mia nadia nina olga paula priya rita rosa sara sofia tara tina vera wendy zoe
men: >-
  aaron adam ali ben bruno carlos david diego ed eric felix fred george hassan henry ivan jack james jon kenji
  kevin leo liam luis marco martin nick noah omar oscar paul pedro raj ravi simon steve tim tom victor

# Each class maps its hypernyms to its members. No member is a hypernym of another.
ownable_nouns:
  - fruit fruits: apples pears oranges bananas plums peaches limes lemons cherries mangoes strawberries watermelons
  - vegetables veggies: carrots potatoes tomatoes onions turnips pumpkins cucumbers radishes peppers
  - treats pastries desserts sweets goods: cookies cupcakes muffins brownies pies cakes doughnuts pretzels
  - food snacks: pizzas sandwiches hamburgers hotdogs dumplings crackers eggs peanuts
  - candy candies sweets: skittles lollipops gumballs jellybeans toffees
  - supplies: pencils crayons erasers rulers pens markers notebooks scissors
  - toys: marbles blocks balloons dolls kites puzzles whistles robots balls legos
  - collection: stickers stamps cards seashells beads buttons magnets tickets
  - reading: books magazines newspapers booklets
  - media files: songs pictures videos movies games
  - flowers plants: roses tulips daisies carnations lilies orchids
  - clothes clothing laundry: shirts sweaters scarves socks mittens towels hats
  - furniture seats: chairs tables desks benches
  - jewelry: bracelets necklaces rings
  - drinks containers: bottles cans cartons jars
other_nouns:
  - animals pets puppies kittens: dogs cats rabbits hamsters gerbils snakes turtles fish
  - animals: birds squirrels frogs bees butterflies spiders snails beavers alligators
  - animals birds fowls: ducks chickens geese turkeys
  - animals: cows pigs goats horses sheep
  - vehicles: cars trucks vans bicycles
  - people children kids students pupils class: boys girls
  - people adults: men women
  - people: students teachers
  - people: children adults
  - coins money cents dollars: pennies nickels dimes quarters
  - ingredients: flour sugar salt rice butter
  - liquid: water juice milk oil
modifiers:
  - red blue green yellow white black purple
  - big small
  - old new
  - short tall
  - math science history spelling
  - baseball football soccer hockey
  - oak maple pine walnut
times:
  - on monday, on tuesday, on wednesday, on thursday, on friday, on saturday, on sunday
  - in the morning, in the afternoon, in the evening
  - yesterday, today
  - last week, this week
  - last month, this month
  - last year, this year
  - on the first day, on the second day, on the third day
containers: bag/bags box/boxes pack/packs basket/baskets crate/crates

plurals: children people men women feet teeth geese mice fish sheep deer
prepositions: >-
  in on at for from to into onto during over under around across near inside outside behind after before by
  with per among between through
time_words: >-
  yesterday today tomorrow tonight last this next earlier monday tuesday wednesday thursday friday saturday sunday
  morning afternoon evening
clause_words: >-
  and but or if when while so because that which who than then how what as until is are was were be been will would
  can could should must may not
other_function_words: >-
  a an the his her their our my your its he she they i we you it him them us me of more fewer less many much some
  each every all both other another same now later left still already also only just again total altogether
  together away up down out off back there here times dozen half percent thousand million billion equal different
  has had have does did do apiece daily rest no mr mrs ms
