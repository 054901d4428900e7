default:
  like: sac
