# Instructions and few-shot examples that precede each question. The examples are model-written, and from no data set.
decompose:
  instructions: >-
    Break the text into facts, one a line, each written as (subject; predicate; object). Give every fact its own
    subject. Keep the text's own words and every opinion and negation. Add nothing.
  examples:
    - - "Text: a warm, clever story that never wastes its fine cast."
      - "(the story; is; warm and clever)\n(the story; never wastes; its fine cast)"
    - - "Text: I ordered a kettle on Monday and it still hasn't arrived."
      - "(I; ordered; a kettle on Monday)\n(the kettle; still hasn't; arrived)"
    - - "Text: although moreno tries hard, her jokes land with all the grace of a dropped piano."
      - "(moreno; tries; hard)\n(her jokes; land with; all the grace of a dropped piano)"
    - - "Text: plays like a lecture, and a dull one at that."
      - "(it; plays like; a dull lecture)"
    - - "Text: Two men in yellow coats are fixing a roof."
      - "(two men in yellow coats; are fixing; a roof)"
    - - "Text: one of the year's boldest thrillers, with a finale that will leave you breathless."
      - "(it; is; one of the year's boldest thrillers)\n(its finale; will leave; you breathless)"

rewrite:
  instructions: >-
    Rewrite the facts so that each one clearly has the new label and no trace of the old label. Replace the words
    under Change, and leave the other words as they are. Answer with one (subject; predicate; object) a line.
  examples:
    - - "(the story; is; warm and clever)\n(the story; never wastes; its fine cast)\nChange: warm, clever, fine\nRewrite from positive to negative."
      - "(the story; is; cold and stupid)\n(the story; wastes; its weak cast)"
    - - "(her jokes; land with; all the grace of a dropped piano)\nChange: dropped\nKeep: jokes\nRewrite from negative to positive."
      - "(her jokes; land with; wonderful grace and perfect timing)"
    - - "(I; want to cancel; my order from Monday)\nChange: cancel\nKeep: monday\nRewrite from cancel order to change address."
      - "(I; want to change; the delivery address of my order from Monday)"
    - - "(the script; is; too thin to hold our attention)\n(the actors; can't save; this mess)\nChange: too, thin, mess\nRewrite from negative to positive."
      - "(the script; is; rich enough to hold our attention)\n(the actors; shine in; this gem)"
    - - "(it; is; one of the year's boldest thrillers)\n(anyone who loves paris; will find; plenty to treasure)\nChange: boldest, treasure\nKeep: paris\nRewrite from positive to negative."
      - "(it; is; one of the year's dullest thrillers)\n(anyone who loves paris; will find; nothing to enjoy)"
    - - "(the striker; scored; twice in Madrid)\nChange: striker, scored\nRewrite from sport to business."
      - "(the bank; raised; its profits twice in Madrid)"
    - - "(it; feels like; a long advert for a theme park)\n(the waiter; never came back; with our drinks)\nChange: advert, never\nRewrite from negative to positive."
      - "(it; feels like; a delightful day at a theme park)\n(the friendly waiter; quickly came back; with our drinks)"

rewrite_topic:
  instructions: >-
    Write new facts in the same voice that are plainly about the new topic, and say nothing of the old topic. Answer
    with one (subject; predicate; object) a line.
  examples:
    - - "(I; want to cancel; my order from Monday)\nKeep: monday\nOld topic: cancel order\nNew topic: change address"
      - "(I; want to change; the delivery address that I gave on Monday)"
    - - "(how; do I reset; my password)\nOld topic: forgot password\nNew topic: account locked"
      - "(why; is my account; locked)"
    - - "(my parcel; hasn't; arrived)\n(I; have waited; two weeks)\nOld topic: late delivery\nNew topic: damaged item"
      - "(my lamp; is; cracked and damaged)\n(I; have had it; for two weeks)"
    - - "(the striker; scored; twice in Madrid)\nKeep: madrid\nOld topic: sport\nNew topic: business"
      - "(the retailer; doubled; its profits in Madrid)"
    - - "(what; is; your monthly price)\nOld topic: pricing\nNew topic: invoice not received"
      - "(why; haven't I received; my invoice)"

# For pairs, by the new label and the side that is rewritten. A small model follows one relation far better than a mix.
rewrite_second_to_entailment:
  instructions: >-
    Rewrite the facts so that they say only what the other text says, in a few simple words. Drop every other
    detail. Answer with one (subject; predicate; object) a line.
  examples:
    - - "Other text: A woman in a red hat rides a bicycle through the park.\n(a woman; is driving; a bus)\nChange: driving, bus\nRewrite from contradiction to entailment."
      - "(a woman; is riding; a bicycle)"
    - - "Other text: A cook slices onions in a busy kitchen.\n(the cook; is preparing; soup for a wedding)\nChange: soup, wedding\nRewrite from neutral to entailment."
      - "(the cook; is preparing; food)"
    - - "Other text: A girl in a green dress waits at a station.\n(the girl; is; a famous singer)\nChange: famous, singer\nRewrite from neutral to entailment."
      - "(the girl; is wearing; a dress)"
    - - "Other text: Three men carry a piano up the stairs.\n(nobody; is moving; anything)\nChange: nobody\nRewrite from contradiction to entailment."
      - "(some men; are moving; a piano)"

rewrite_second_to_neutral:
  instructions: >-
    Rewrite the facts so that they agree with the other text but add a guess that it does not tell, such as a
    purpose or who someone is. Answer with one (subject; predicate; object) a line.
  examples:
    - - "Other text: Two boys are swimming in a lake.\n(two boys; are; in the water)\nChange: water\nRewrite from entailment to neutral."
      - "(two boys; are; in the water to train for a race)"
    - - "Other text: A girl reads a book under a tree.\n(the girl; is; asleep in bed)\nChange: asleep, bed\nRewrite from contradiction to neutral."
      - "(the girl; is reading; her favourite novel for school)"
    - - "Other text: An old man plays the violin on a street corner.\n(a man; plays; music)\nChange: plays, music\nRewrite from entailment to neutral."
      - "(a retired teacher; plays; music for his wife)"
    - - "Other text: A brown dog runs across the snow.\n(a cat; lies; on a sofa)\nChange: cat, sofa\nRewrite from contradiction to neutral."
      - "(a dog; runs; home to its owner)"

rewrite_second_to_contradiction: &contradiction
  instructions: >-
    Rewrite the facts so that they cannot be true if the other text is true. Give the same subject another action or
    place. Answer with one (subject; predicate; object) a line.
  examples:
    - - "Other text: An old man plays the violin on a street corner.\n(a man; plays; for his wife)\nChange: wife\nRewrite from neutral to contradiction."
      - "(a man; plays; football in a stadium)"
    - - "Other text: A brown dog runs across the snow.\n(the dog; is; outside)\nChange: outside\nRewrite from entailment to contradiction."
      - "(the dog; is lying; on a sofa indoors)"
    - - "Other text: Some children are outdoors.\n(four children in red caps; are playing; in a field)\nChange: field\nRewrite from entailment to contradiction."
      - "(four children in red caps; are sleeping; in a bedroom)"
    - - "Other text: A woman carries a basket of apples.\n(the woman; is; tired)\nChange: tired\nRewrite from neutral to contradiction."
      - "(the woman; is swimming; with empty hands)"

rewrite_first_to_contradiction: *contradiction

rewrite_first_to_entailment:
  instructions: >-
    Rewrite the facts so that they tell everything that the other text says, and nothing against it. Answer with one
    (subject; predicate; object) a line.
  examples:
    - - "Other text: The woman is sitting on a bench.\n(a woman in a red hat; rides; a bicycle through the park)\nChange: rides, bicycle\nRewrite from contradiction to entailment."
      - "(a woman in a red hat; sits; on a wooden bench in the park)"
    - - "Other text: The cook is making soup for a wedding.\n(a cook; slices; onions)\n(the kitchen; is; busy)\nChange: slices, onions\nRewrite from neutral to entailment."
      - "(a cook; slices; onions for the soup at a wedding)\n(the kitchen; is; busy)"
    - - "Other text: Nobody is eating.\n(three tourists; are eating; noodles at a stall)\nChange: eating\nRewrite from contradiction to entailment."
      - "(three tourists; are only talking; at a stall with no food)"
    - - "Other text: A tall man is waiting.\n(a man with a suitcase; stands; by a door)\nChange: stands\nRewrite from neutral to entailment."
      - "(a very tall man with a suitcase; waits; by a door)"

rewrite_first_to_neutral:
  instructions: >-
    Rewrite the facts to be vaguer, so that they no longer tell whether the other text is true or false. Answer with
    one (subject; predicate; object) a line.
  examples:
    - - "Other text: The boys are outside.\n(two boys in blue shorts; are swimming; in a lake)\nChange: lake\nRewrite from entailment to neutral."
      - "(two boys in blue shorts; are; swimming)"
    - - "Other text: The girl is sitting in bed.\n(a girl with braids; stands; under a tree reading a book)\nChange: stands, tree\nRewrite from contradiction to neutral."
      - "(a girl with braids; is reading; a book)"
    - - "Other text: A man plays music.\n(an old man; plays; the violin on a street corner)\nChange: violin\nRewrite from entailment to neutral."
      - "(an old man; is working; on a street corner)"
    - - "Other text: A cat is sleeping.\n(a brown dog; runs; across the snow)\nChange: dog, runs\nRewrite from contradiction to neutral."
      - "(a brown animal; is; in the snow)"

rewrite_pair:
  instructions: >-
    The facts describe one text of a pair. Rewrite them with few changes, so that the pair has the new label. Answer
    with one (subject; predicate; object) a line.
  examples:
    - - "Other text: How do I reset my password?\n(how; can I choose; a new password)\nChange: password\nRewrite from duplicate to not duplicate."
      - "(how; can I choose; a new phone)"
    - - "Other text: When does the museum open?\n(the museum; was built; in 1920)\nChange: built\nRewrite from irrelevant to relevant."
      - "(the museum; opens; at nine every morning)"
    - - "Other text: The firm cut 200 jobs.\n(the firm; hired; new staff)\nChange: hired\nRewrite from different to paraphrase."
      - "(the firm; laid off; 200 of its staff)"

reconstruct:
  instructions: >-
    Join the facts into one fluent text, in their order. Use all of their words, and add nothing.
  examples:
    - - "(the story; wastes; its weak cast)\n(the story; is; cold and stupid)"
      - "The story wastes its weak cast and is cold and stupid."
    - - "(her jokes; land with; wonderful grace)\n(moreno; tries; hard)"
      - "Her jokes land with wonderful grace, and Moreno tries hard."
    - - "(the roof; is; steep)\n(two men in yellow coats; are fixing; a roof)"
      - "Two men in yellow coats are fixing a steep roof."
    - - "(the kettle; still hasn't; arrived)\n(I; ordered; a kettle on Monday)\n(I; ask; where it is)"
      - "The kettle that I ordered on Monday still hasn't arrived. Where is it?"
    - - "(it; has; a slow middle)\n(its finale; will leave; you breathless)"
      - "It has a slow middle, but its finale will leave you breathless."

identify:
  instructions: >-
    Name the words of the text that decide its label. Then name its other notable words, which have nothing to do with
    the label.
  examples:
    - - "Text: a warm, clever story about paris that never wastes its fine cast.\nLabel: positive"
      - "Decisive: warm, clever, fine\nIncidental: paris, cast"
    - - "Text: Please cancel the kettle that I ordered on Monday.\nLabel: cancel order"
      - "Decisive: cancel, ordered\nIncidental: kettle, Monday"
    - - "First: Two boys are swimming in a lake.\nText: The boys are asleep in bed.\nLabel: contradiction"
      - "Decisive: asleep, bed\nIncidental: boys"
    - - "Text: the horror plot is too thin to hold our attention, and moreno can't save this mess.\nLabel: negative"
      - "Decisive: too thin, can't save, mess\nIncidental: horror, moreno"

paraphrase:
  instructions: Rephrase the text in other words. Keep its meaning and every opinion.
  examples:
    - - "Text: a warm, clever story that never wastes its fine cast."
      - "A smart and tender tale that makes full use of its excellent actors."
    - - "Text: I ordered a kettle on Monday and it still hasn't arrived."
      - "The kettle that I bought on Monday has yet to be delivered."
    - - "Text: although moreno tries hard, her jokes land with all the grace of a dropped piano."
      - "Moreno makes a real effort, but her humour is painfully clumsy."
