"""What ships with xaikit, registered through the same hooks as any other plugin."""

from xaikit.plugins.hookspecs import Entry, hookimpl


@hookimpl
def xaikit_explainers() -> list[Entry]:
    return [
        Entry("lime", "LIME: a weighted linear fit around each row", "xaikit.explainers.lime:Lime"),
        Entry("shap", "Shapley values: exact where possible, else sampled", "xaikit.explainers.shap:Shap"),
        Entry("shap-kernel", "KernelSHAP from the shap library", "xaikit.explainers.shap_kernel:KernelShap"),
        Entry(
            "shap-conditional",
            "Shapley values with removed features drawn given the kept ones",
            "xaikit.explainers.shap_conditional:ConditionalShap",
        ),
        Entry("local-slope", "a linear fit on nearby rows", "xaikit.explainers.local_slope:LocalSlope"),
        Entry(
            "occlusion",
            "the output's fall without each feature",
            "xaikit.explainers.simple.occlusion:Occlusion",
        ),
        Entry("random", "noise, which any method must beat", "xaikit.explainers.simple.random:Random"),
        Entry("ge", "a white box found by grammatical evolution (MD-XAI)", "xaikit.explainers.ge:Evolution"),
        Entry("saliency", "Captum: the output's gradient", "xaikit.explainers.neural.saliency:Saliency"),
        Entry(
            "integrated-gradients",
            "Captum: gradients along a path from the background",
            "xaikit.explainers.neural.integrated_gradients:IntegratedGradients",
        ),
        Entry(
            "smoothgrad",
            "Captum: the gradient, averaged over noise",
            "xaikit.explainers.neural.smoothgrad:SmoothGrad",
        ),
        Entry(
            "input-x-gradient",
            "Captum: each input times its gradient",
            "xaikit.explainers.neural.input_x_gradient:InputXGradient",
        ),
        Entry(
            "deeplift",
            "Captum: differences passed back by layer",
            "xaikit.explainers.neural.deeplift:DeepLift",
        ),
        Entry(
            "gradient-shap",
            "Captum: gradients at random points towards the background",
            "xaikit.explainers.neural.gradient_shap:GradientShap",
        ),
        Entry("gradcam", "Grad-CAM, for images", "xaikit.explainers.neural.gradcam:GradCam"),
        Entry("tenet", "TENet's words, with a map for each", "xaikit.explainers.neural.tenet:TenetWords"),
    ]


@hookimpl
def xaikit_datasets() -> list[Entry]:
    return [
        Entry("quadratic", "a, b, c and the number of real roots", "xaikit.data.tables.quadratic:roots"),
        Entry(
            "quadratic-d", "the same, with the discriminant d", "xaikit.data.tables.quadratic:roots_with_d"
        ),
        Entry(
            "synthetic",
            "rows from a known law, as in synthetic:correlation=0.8",
            "xaikit.data.synthetic:synthetic_table",
        ),
        Entry("iris", "Fisher's 150 irises of three species", "xaikit.data.tables.iris:iris"),
        Entry(
            "coco", "COCO 2017's photographs: --data-dir, or a 20 GB download", "xaikit.data.images.coco:coco"
        ),
        Entry("shapes", "generated images with masks and captions", "xaikit.data.images.shapes:shapes"),
    ]


@hookimpl
def xaikit_models() -> list[Entry]:
    return [
        Entry("random-forest", "100 trees (the default)", "xaikit.models.stock:random_forest"),
        Entry("linear", "logistic or ridge regression", "xaikit.models.stock:linear"),
        Entry("tree", "one decision tree", "xaikit.models.stock:tree"),
        Entry("boosting", "histogram gradient boosting", "xaikit.models.stock:boosting"),
        Entry("mlp", "a neural network with one hidden layer", "xaikit.models.stock:mlp"),
    ]


@hookimpl
def xaikit_metrics() -> list[Entry]:
    summaries = {
        "feature_agreement": "the share of the top k features that both explainers name",
        "rank_agreement": "the share of the top k places that both give to the same feature",
        "sign_agreement": "the share of the top k features that both name, with the same sign",
        "signed_rank_agreement": "the share of the top k places with the same feature and sign",
        "rank_correlation": "Spearman's correlation between the two orders of importance",
        "pairwise_rank_agreement": "the share of feature pairs that both put in the same order",
    }
    return [Entry(name, text, f"xaikit.metrics.agreement:{name}") for name, text in summaries.items()]


@hookimpl
def xaikit_checks() -> list[Entry]:
    def check(name: str, target: str, meaning: str) -> Entry:
        return Entry(name, meaning, f"xaikit.evaluation.checks.{target}")

    def question(name: str, target: str, wording: str) -> Entry:
        return Entry(name, wording, f"xaikit.evaluation.questions.{target}")

    return [
        question("reliance", "removal:Reliance", "What does the model lean on for this row?"),
        question("evidence", "removal:Evidence", "What in this row tells us the outcome?"),
        question("sensitivity", "sensitivity:Sensitivity", "What would a small change do?"),
        check(
            "faithfulness",
            "faithfulness:Faithfulness",
            "The mean of insertion and deletion, in the output's unit. 0 is a random order.",
        ),
        check(
            "insertion",
            "faithfulness:insertion",
            "How much faster than a random order its top features build the output up.",
        ),
        check(
            "deletion",
            "faithfulness:deletion",
            "How much faster than a random order removing its top features tears it down.",
        ),
        check(
            "direction",
            "faithfulness:Direction",
            "The share of single-feature effects, by size, whose sign it has right. Chance is 0.5.",
        ),
        check(
            "seed_stability",
            "stability:SeedStability",
            "1 if another seed gives the same values, 0 if unrelated ones.",
        ),
        check(
            "unread",
            "white_box:Unread",
            "Its weight on inputs that the white box never reads. The black box may really use them.",
        ),
        check(
            "nearby_stability",
            "stability:NearbyStability",
            "1 if rows that are moved by 5% of a standard deviation get the same values.",
        ),
        check(
            "control_error",
            "white_box:ControlError",
            "Explaining the white box itself, its distance from the Shapley values. This favours SHAP.",
        ),
        check(
            "control_unread",
            "white_box:ControlUnread",
            "Explaining the white box itself, its weight on inputs that cannot matter.",
        ),
        check(
            "truth_reliance",
            "truth:TrueReliance",
            "Its cosine with the Shapley values of the law behind the data.",
        ),
        check(
            "truth_evidence", "truth:TrueEvidence", "Its cosine with the law's conditional Shapley values."
        ),
        check(
            "truth_sensitivity",
            "truth:TrueSensitivity",
            "Read as slopes, its cosine with the law's gradient.",
        ),
        check(
            "pgi",
            "prediction_gap:important",
            "The output's change under noise on its top quarter of features (Dai et al., 2022).",
        ),
        check(
            "pgu",
            "prediction_gap:unimportant",
            "The output's change under noise on all its other features (Dai et al., 2022).",
        ),
        check(
            "ris",
            "robustness:RelativeInputStability",
            "Its largest relative change nearby, over the row's (Agarwal et al., 2022).",
        ),
        check(
            "ros",
            "robustness:RelativeOutputStability",
            "Its largest relative change nearby, over the output's (Agarwal et al., 2022).",
        ),
        check(
            "max_sensitivity",
            "robustness:MaxSensitivity",
            "Its largest change nearby, as a share of its length (Yeh et al., 2019).",
        ),
        check(
            "infidelity",
            "infidelity:Infidelity",
            "Its squared error in predicting what removing features does (Yeh et al., 2019).",
        ),
        check(
            "sparseness",
            "sparseness:Sparseness",
            "The Gini index of its absolute values (Chalasani et al., 2020).",
        ),
        check(
            "roar",
            "retraining:RemoveAndRetrain",
            "The accuracy or R² lost by training again without its top features (Hooker et al., 2019).",
        ),
        check(
            "randomisation",
            "images:Randomisation",
            "How far its answer changes when the weights are scrambled. Near 0, it ignores the model.",
        ),
        check(
            "pointing_game",
            "images:pointing_game",
            "How often its highest point lies on the explained object. Beat the centre's score.",
        ),
        check(
            "mass_inside", "images:mass_inside", "The share of its positive values inside the object's mask."
        ),
    ]


@hookimpl
def xaikit_imputers() -> list[Entry]:
    return [
        Entry("marginal", "values from background rows (tables)", "xaikit.imputers.marginal:Marginal"),
        Entry(
            "conditional", "values that fit the kept ones (tables)", "xaikit.imputers.conditional:Conditional"
        ),
        Entry("fill", "the background's median colour (images)", "xaikit.imputers.fill:Fill"),
        Entry(
            "inpainting", "colours spread from the kept regions (images)", "xaikit.imputers.fill:inpainting"
        ),
    ]


@hookimpl
def xaikit_modalities() -> list[Entry]:
    return [
        Entry("table", "rows of numbers, categories and dates", "xaikit.modalities.table.modality:Tables"),
        Entry("image", "pictures, whose features are regions", "xaikit.modalities.image.modality:Images"),
    ]
