"""Model-written word lists for the Quora recipes."""

# For frequent words that the build lists as misses. A set's own vector comes first.
MEANINGS = {
    word: meaning.split()
    for meaning, words in {
        "question answer website": "quora quoran quorans",
        "social app": "instagram whatsapp reddit",
        "entrance exam": "upsc cgl ielts toefl gmat bitsat clat comedk kvpy ibps wbjee viteee",
        "india college": "aiims iiit nift bhu dtu ignou iiser kiit jnu manipal pilani thapar",
        "school board": "icse ncert igcse nios",
        "engineering degree": "btech mtech",
        "india company": "flipkart jio paytm",
        "britain eu exit": "brexit",
    }.items()
    for word in words.split()
}

# An insincere question tends to name a group, and to say something sweeping or scornful of it.
THEMES = {
    "faith": """
        muslim muslims islam islamic hindu hindus hinduism christian christians christianity
        jew jews jewish zionist zionists atheist atheists catholic catholics sikh sikhs
        brahmin brahmins dalit dalits mormons allah muhammad prophet quran bible jesus god
        religious
    """,
    "people": """
        americans indians chinese pakistanis arabs asians africans europeans russians
        israelis palestinians mexicans turks brits canadians australians germans bengalis
        tamils tamilians gujaratis punjabis biharis kashmiris iranians koreans filipinos
        blacks whites black white race races immigrants refugees westerners foreigners
        hispanics latinos
    """,
    "party": """
        liberal liberals democrat democrats republican republicans conservative
        conservatives leftist leftists progressives feminist feminists feminism sjw sjws
        bhakts trump hillary clinton obama modi bjp rahul supporters voters nazi nazis
        hitler communists
    """,
    "gender": """
        women men girls boys females males gay gays homosexual homosexuals lesbian lesbians
        transgender transgenders trans lgbt lgbtq
    """,
    "scorn": """
        stupid dumb idiot idiots idiotic moron morons ignorant ugly lazy dirty filthy rude
        arrogant selfish evil hypocrites hypocritical hypocrisy racist racists inferior
        superior losers loser pathetic disgusting cowards coward retarded brainwashed
        delusional obsessed jealous liars liar crazy insane useless annoying shameless suck
        sucks smell hate hateful intolerant terrorists whine stupidity gullible uneducated
        barbaric
    """,
    "sex": """
        sex sexual sexually penis dick vagina boobs breasts naked nude horny masturbate porn
        incest rape raped raping castrated castration castrate fuck fucking fword ass anal
        seduce pedophile pedophiles
    """,
    "family": """
        mom mother sister daughter son brother dad father aunt cousin
    """,
    "sweeping": """
        so all always most many such every never just even really actually realize admit
        ever still
    """,
    "oneself": "i me my",
}
ASKS = {
    "why": "why",
    "how": "how",
    "what": "what which where",
    "whether": "is are do does did should will would can",
}
