"""Views split a row into X1 and X2."""

BUILT_IN = {
    "sentence": "text:Sentences",
    "sentence_halves": "text:SentenceHalves",
    "masked_words": "text:MaskedWords",
    "text_columns": "text:TextColumns",
    "center": "image:Center",
    "half": "image:Half",
    "stripes": "image:Stripes",
    "box": "image:Box",
    "random_blocks": "image:RandomBlocks",
    "color": "image:Color",
    "denoise": "image:Denoise",
    "columns": "table:Columns",
    "features": "features:FeatureViews",
    "two_views": "two_views:TwoViews",
}
